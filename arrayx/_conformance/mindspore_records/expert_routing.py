"""Records of sorting tokens by expert, and of merging the answers."""

_EXPERTS = "[[0, 1], [1, 2], [1, 0]]"

RECORDS = {
    "MoeInitRouting": f"f(a, [[0, 3], [1, 4], [2, 5]], {_EXPERTS}, 2)",
    "MoeInitRoutingV2": f"""f(a, {_EXPERTS}, 4, 0, 0, 0, 0, False)
        f(a, {_EXPERTS}, 0, 2, 3, 1, 0, True)""",
    "MoeInitRoutingQuantV2": f"f(a, {_EXPERTS}, 0, 0, 3, 0, 1, False, 1, p)",
    "MoeFinalizeRouting": f"f(p, a, None, b, m[:, :2], [1, 0, 2, 2, 1, 0], {_EXPERTS})",
}
VALUE_RECORDS = {"MoeComputeExpertTokens": "f([0, 0, 2], 4)"}
