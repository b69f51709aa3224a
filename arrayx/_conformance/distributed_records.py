"""Records for the rows that communicate, in a world of one. Their own tests use more ranks."""

_CHOICES = "[[1, 0], [2, 1], [1, 3]]"

DISTRIBUTED_RECORDS = {
    f"distributed.{name}": record
    for name, record in {
        "all_reduce": "f(u); f(u, 'max')",
        "reduce": "f(u, 0, 'mean')",
        "broadcast": "f(s)",
        "all_gather": "f(m, axis=1)",
        "gather": "f(u, sizes=[3])",
        "scatter": "f(u)",
        "reduce_scatter": "f(u)",
        "all_to_all": "f(u, send_sizes=[3])",
        "send": "(f(u, 0), np.array(dist.recv(u, 0)))[1]",
        "recv": "(dist.send(u, 0), f(u, 0))[1]",
        "all_gather_matmul": "f(m, n, u)",
        "matmul_reduce_scatter": "f(m, n, u)",
        "matmul_all_reduce_add_rms_norm": "f(m, n, m, u)",
        "moe_dispatch": f"f(m, {_CHOICES}, 4)[:2]",
        "moe_combine": f"f(np.tile(m, (2, 1)), dist.moe_dispatch(m, {_CHOICES}, 4)[2], n[:, :2])",
    }.items()
}
