"""Fills in the templates. Every hole gets brackets, and `ast.unparse` drops the needless ones."""

import re
from dataclasses import dataclass, field, replace

from . import grammar, places, statements
from .scopes import KINDS, Unavailable, retried

HOLE = re.compile(r"\{([^{} ][^{}]*)\}")
OPERAND = re.compile(r"([bifcklr])(!?)(?::(.+))?")
BIG = [2**31 - 1, 2**32, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), 2**63, 2**64 - 1, 10**25, 255, 1000]
# A program has few expressions, so the features that it has must crowd out plain arithmetic.
EMPHASIS = {"-": 1, "bits": 2, "helpers": 2, "slices": 2, "scalars": 3, "math": 3, "rows": 10}


@dataclass
class Request:
    kind: str
    shape: tuple[str, ...] = ()
    exact: bool = True
    depth: int = 2
    given: dict = field(default_factory=dict)  # more holes: text, or a function that gives it


def number(scope, kind, signed=True):
    """A small multiple of a quarter, so that sums and products are exact in any order."""
    if kind == "b":
        return scope.chance(0.5)
    if kind == "c":
        return complex(number(scope, "f"), number(scope, "f"))
    if kind == "f":
        return scope.between(-10, 12) / 4
    return scope.between(-5 if signed else 0, 9)


def typed_number(scope, dtype, kind):
    if kind == "i" and scope.has("big") and scope.chance(0.3):
        bits = int(re.search(r"\d+", dtype)[0]) - ("uint" not in dtype)
        edges = [2**bits - 1, 2**bits - 3, 2 ** (bits - 1)]
        return scope.choice(edges if "uint" in dtype else [*edges, -(2**bits)])
    return number(scope, kind, signed="uint" not in dtype)


def literal(scope, kind):
    if scope.has("scalars") and scope.chance(0.3):
        dtype = scope.dtype(kind)
        return f"{dtype}({typed_number(scope, dtype, kind)})"
    if kind == "i" and scope.has("big") and scope.chance(0.2):
        return f"({scope.choice(BIG)})"
    if kind == "f" and scope.has("big") and scope.chance(0.05):
        return scope.choice(["math.inf", "(-np.inf)", "np.nan", "1e300"])
    # NumPy refuses to mix a negative Python integer with an unsigned one.
    signed = "uint" not in "".join(scope.draft.dtypes["i"]) or scope.is_reckless()
    return f"({number(scope, kind, signed)})"


def leaf(scope, request):
    kind, shape = request.kind, request.shape

    def read():
        found = scope.find(lambda v: v.kind == kind and (v.exact or not request.exact))
        return places.view(scope, found, shape)

    try:
        if shape or scope.chance(0.8):
            return retried(read, 8)
    except Unavailable:
        pass
    if kind == "b" and scope.chance(0.9):
        return fill(scope, "{r!:s} {< > !=} {r!}", replace(request, depth=0))
    if not shape:
        return literal(scope, kind)
    if len(shape) == 2:
        return fill(scope, "{k:P}[:, None] + {k:Q}", replace(request, depth=0))
    return f"np.arange({shape[0]})" + ("" if kind == "i" else f" * {literal(scope, kind)}")


def expression(scope, request):
    if request.depth <= 0 or scope.chance(0.4 if request.depth == 1 else 0.1):
        return f"({leaf(scope, request)})"
    rules = grammar.SCALARS
    if request.shape:
        rules = grammar.ARRAYS + (grammar.MATRICES if request.shape[1:] else grammar.VECTORS)
        rules += grammar.BY_SHAPE.get(request.shape, [])
    return f"({expand(scope, rules, request)})"


def expand(scope, rules, request):
    weights = {
        rule.template: rule.weight * EMPHASIS.get(rule.feature, 5)
        for rule in rules
        if request.kind in rule.kinds
        and (rule.feature == "-" or scope.has(rule.feature))
        and not (request.exact and "~" in rule.kinds)
    }
    return retried(lambda: fill(scope, scope.weighted(weights), request), 8)


def fill(scope, template, request):
    lengths = dict(zip("PQ", request.shape, strict=False), L=places.length(scope))

    def hole(match):
        text = match[1]
        if " " in text:
            return scope.choice(text.split())
        if text in request.given:
            given = request.given[text]
            return given() if callable(given) else given
        if text in lengths:
            return lengths[text]
        if text in HOLES:
            return HOLES[text](scope, request)
        return expression(scope, _operand(scope, request, lengths, text))

    return HOLE.sub(hole, template)


def _operand(scope, request, lengths, text):
    letter, exact, sizes = OPERAND.fullmatch(text).groups()
    among = {"k": request.kind, "l": KINDS[: KINDS.index(request.kind) + 1], "r": "if"}
    kind = scope.kind(among.get(letter, letter))
    shape = request.shape
    if sizes == "B":
        shape = scope.choice([shape, shape, shape[-1:], (), ()])
    elif sizes != "s":
        shape = tuple(lengths.get(size, size) for size in sizes.split(",")) if sizes else ()
    return Request(kind, shape, request.exact or bool(exact) or kind in "bi", request.depth - 1)


def _divisor(scope, request):
    hole = "{i}" if request.kind == "i" else "{r!}"
    safe = ["{2 3 4 7 (-3) (-1)}", "{2 3 5}", f"({hole} or 3)", f"(abs({hole}) + 1)"]
    safe += [f"({i} + 1)" for i in scope.indices]
    safe += ["{0.5 (-1.5) 2.0}"] * (request.kind != "i")
    unsafe = [hole, *(f"({i} - 2)" for i in scope.indices), "({i} % 2)"]
    is_reckless = scope.is_reckless() or scope.is_reckless()  # since few of these are ever zero
    return fill(scope, scope.choice(unsafe if is_reckless else safe), request)


def _count(scope, request):
    """A shift or an exponent. It is bounded, or Python's integers would fill the memory."""
    options = ["{0 1 2 3 5}", "{1 2 3}", "({i} % 5)", *scope.indices]
    options += ["{7 8 31 32 63 64 70}", "({i} % 70)"] * scope.has("big")
    return fill(scope, "({i} % 5 - 1)" if scope.is_reckless() else scope.choice(options), request)


def _regular(scope, request):
    """A matrix with a heavy diagonal, or else one that is exactly singular."""
    if scope.is_reckless():
        return "np.zeros((n, n))"
    return fill(scope, "(np.clip({f:n,n}, -1, 1) + 8 * np.eye(n))", replace(request, depth=1))


HOLES = {
    "divisor": _divisor,
    "count": _count,
    "regular": _regular,
    "call": lambda scope, request: statements.call(scope, request),
    "kind": lambda scope, request: request.kind,
    "dtype": lambda scope, request: scope.dtype(request.kind),
    "shape": lambda scope, request: f"({', '.join(request.shape)})",
}
