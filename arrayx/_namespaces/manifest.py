"""Everything that `arrayx` loads on first use, and the module that it comes from."""

_TENSOR_ROWS = """box_iou_rotated cdist cummax cummin index_add kthvalue lerp masked_scatter
median_with_indices scatter scatter_add scatter_reduce topk unique_consecutive
fft.dct fft.dctn fft.hfft2 fft.hfftn fft.idct fft.idctn fft.ihfft2 fft.ihfftn
linalg.cholesky_inverse""".split()

_TRANSFORMS = """checkpoint cond custom_jvp custom_root custom_vjp debug_nans fori_loop grad hessian
jacfwd jacrev jvp linearize scan stop_gradient value_and_grad vjp vmap while_loop""".split()

_SUBMODULES = "array_api backend distributed mindspore nn optim scipy special tree".split()

ROWS = {
    "distributed.": "arrayx.distributed",
    "mindspore.": "arrayx_signatures.table.mindspore",
    "nn.": "arrayx_signatures.table.nn",
    "special.": "arrayx_signatures.table.special",
    **dict.fromkeys(_TENSOR_ROWS, "arrayx_signatures.table.tensor"),
}
"""Parts of the table, by a row's name or by how the names begin."""

NAMES = {
    "ValuesAndIndices": "arrayx_signatures.table.tensor.ranking:ValuesAndIndices",
    "add_route": "arrayx._routes:add_route",
    "bfloat16": "ml_dtypes:bfloat16",
    "explain": "arrayx._jit.explanation:explain",
    "install": "arrayx._redirection:install",
    "jit": "arrayx._jit:jit",
    "load_ipython_extension": "arrayx._redirection.notebooks:load_ipython_extension",
    "profile": "arrayx._profile:profile",
    **{name: f"arrayx_grad:{name}" for name in _TRANSFORMS},
    **{name: f"arrayx.{name}" for name in _SUBMODULES},
}
"""What `arrayx` has besides rows and NumPy's names."""

ROUTES = {
    "numpy.": "arrayx._routes.plain_numpy",
    "scipy.": "arrayx._routes.scipy_twins",
    "builtins.SuperLU.solve.": "arrayx._routes.scipy_twins",
    "": "arrayx._routes.python",
}
"""Parts of the table of routes, by the package that they are for."""

BACKENDS = {
    "cuda": "arrayx_backends.cuda:load",
    "ascend": "arrayx_backends.ascend:load",
    "torch": "arrayx_backends.array_api.pytorch:load",
}


def late_rows_of(module: str) -> list[str]:
    """The names that a module such as "arrayx.fft" gains when the rest of the table loads."""
    paths = (f"arrayx.{name}".rpartition(".") for name in ROWS)
    return [name for home, _, name in paths if home == module and name]
