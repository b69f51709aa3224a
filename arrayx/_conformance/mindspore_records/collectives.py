"""Records of the operators that communicate, in a world of one. Their own tests use more ranks."""

_WORLD = "'hccl_world_group'"
_CHOICES = "[[1, 0], [2, 1], [1, 3]]"

# Each returns an array and a handle, and `{}` stands for the group.
_COLLECTIVES = {
    "InnerCommAllReduce DistCommAllReduce": "f(u, 'sum', {})",
    "DistCommReduce": "f(u, 'max', 0, {})",
    "InnerCommReduceScatter": "f(u, 1, 'sum', {})",
    "DistCommReduceScatterTensor": "f(v, w, 1, 'sum', {})",
    "DistCommReduceScatterTensorUneven": "f(v, w, [4], 1, 'sum', {})",
    "DistCommReduceScatter": "f(v, [w], 1, 'sum', {})",
    "InnerCommAllGather": "f(u, 1, {})",
    "DistCommAllGatherIntoTensor": "f(v, w, 1, {})",
    "DistCommAllGatherIntoTensorUneven": "f(v, w, [4], 1, {})",
    "DistCommAllGather": "f([v], w, 1, {})",
    "DistCommGatherIntoTensor DistCommScatterTensor": "f(v, w, 1, 0, 0, {})",
    "DistCommGather DistCommScatter": "f(v, [w], 1, 0, 0, {})",
    "DistCommBroadcast": "f(u, 0, 0, {})",
    "InnerCommAllToAllV": "f(u, {}, [3], [3], 1, True)",
    "DistCommAllToAllVSingle": "f(v, w, {}, [4], [4], 1, False)",
    "DistCommAllToAllV": "f([v], w, {}, [4], [4], 1)",
}
_WAITED = "(lambda array, handle: (handle.wait(), array)[1])"

RECORDS = {names: f"{call.format(_WORLD)}[0]" for names, call in _COLLECTIVES.items()} | {
    "DistCommIsend InnerCommIsend": f"{_WAITED}(*f(u, 0, {_WORLD}, 0)), np.array(dist.recv(u, 0))",
    "DistCommIrecv": f"(dist.send(w, 0), {_WAITED}(*f(v, 0, 0, {_WORLD})))[1]",
    "DistCommBatchIsendIrecv": f"(f([v, w], {_WORLD}, [1, 0], [0, 0])[1].wait(), v)[1]",
    "InnerCommIrecv": f"(dist.send(u, 0), {_WAITED}(*f(0, 0, [3], {_WORLD}, u.dtype)))[1]",
    "AllGatherMatmul": f"f(m, n, {_WORLD}, 1, u)",
    "MatmulReduceScatter": f"f(m, n, {_WORLD}, 1, bias=u)",
    "MatmulAllReduceAddRmsNorm": f"f(m, n, u, m, u, 1e-6, {_WORLD})",
    "MoeDistributeDispatch": f"f(m, {_CHOICES}, 1, 0, 4, n[:, :2])",
    "MoeDistributeCombine": (
        f"f(np.tile(m, (2, 1)), {_CHOICES}, [0, 0, 0, 1, 2, 0], [1, 4, 5, 6], n[:, :2], 1, 0, 4)"
    ),
}
VALUE_RECORDS = {"DistCommBarrier": f"f({_WORLD})[0].size + u"}
