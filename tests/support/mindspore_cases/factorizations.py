"""Factors and inverses of matrices, and linear systems."""

import numpy

from ._declaring import cases, normal, refuses, torch

_STACK = normal(2, 3, 3) / 2 + 2 * numpy.eye(3, dtype="f4")
_MATRICES = {
    "m": _STACK[0],
    "stack": _STACK,
    "c": _STACK[0] + 1j * _STACK[1],
    "definite": _STACK @ _STACK.mT,
}

cases(
    "Cholesky",
    "f(definite[0]); f(definite, True); f(definite.astype('f8'))",
    pytorch=lambda x, upper: torch.linalg.cholesky(x, upper=upper),
    **_MATRICES,
)
cases("CholeskyInverse", "f(np.triu(m), True); f(m.astype('f8'), True)", **_MATRICES)
cases("CholeskyInverse", "f(m)", differentiate=False, **_MATRICES)
for call, fault in {
    "f(np.tril(m))": "It multiplies two matrices in the wrong order in a lower factor's gradient.",
    "f(np.tril(stack))": "It gives wrong results for a stack of factors.",
}.items():
    cases(
        "CholeskyInverse",
        call,
        pytorch=lambda x, _: torch.linalg.inv(x @ x.mT),
        fault=fault,
        **_MATRICES,
    )
cases("MatrixInverseExt", "f(m); f(stack); f(c)", pytorch=lambda x: x.inverse(), **_MATRICES)
refuses("Cholesky CholeskyInverse", "input_x", "f(x); f(np.zeros((2, 2), 'f4'))")
refuses("MatrixInverseExt", "input", "f(x); f(np.ones((2, 2), 'f4'))")

cases(
    "Qr",
    "f(t); f(x); f(x, True); f(z.T)",
    pytorch=lambda x, full: tuple(torch.linalg.qr(x, "complete" if full else "reduced")),
)
cases("Qr", "f(t, True); f(x.astype('f2'))", differentiate=False)
cases(
    "LinalgQr", "f(t); f(x); f(x, 'complete')", pytorch=lambda *args: tuple(torch.linalg.qr(*args))
)
cases(
    "LinalgQr",
    "f(t, 'complete'); f(t, 'r')",
    pytorch=lambda *args: tuple(torch.linalg.qr(*args)),
    differentiate=False,
)


def without_signs(values, u, v):
    """The magnitudes of the factors, and their product, in which the signs cancel."""
    k = values.shape[-1]
    return values, abs(u), abs(v), (u[..., :k] * values[..., None, :]) @ v[..., :k].mT.conj()


cases("Svd", "f(x); f(t); f(x, True); f(x.T.astype('f8'))", compared=without_signs, outputs=1)
cases("Svd", "f(t, compute_uv=False)", outputs=1)


def without_phases(values, vectors):
    """Conjugate pairs come in either order."""
    return values.real, abs(values.imag), abs(vectors) * (vectors.ndim > 0), vectors * 0


cases(
    "Eig",
    "f(m, True); f(stack); f(c, True); f(normal(4, 4, dtype='f8'), True); f(definite, True)",
    compared=without_phases,
    differentiate=False,
    **_MATRICES,
)
refuses("Eig", "x", "f(x); f(np.full((2, 2), np.nan))")

cases(
    "SolveTriangular",
    """f(m, x.T); f(m, v, 1); f(stack, t, lower=True); f(stack, x, 2, True, True)
    f(array([[2, 1], [0, 4]], 'i4'), i); f(array([[2, 1], [0, 4]], 'i8'), i.astype('i8'))""",
    **_MATRICES,
)
cases(
    "SolveTriangular",
    "f(c, z.T, 2)",
    formula=lambda a, b, *_: numpy.linalg.solve(numpy.triu(a).T.conj(), b),
    fault="It gives a wrong gradient for complex numbers.",
    **_MATRICES,
)
cases(
    "TriangularSolve",
    "f(x.T, m); f(t, stack, False); f(t, m, transpose=True); f(z.T, c, False, True, True)",
    pytorch=lambda *args: tuple(torch.triangular_solve(*args)),
    **_MATRICES,
)
refuses("SolveTriangular", "b", "f(m, x); f(m, s); f(stack, normal(3, 3, 1))", **_MATRICES)
refuses("TriangularSolve", "b", "f(x, m); f(v, m)", **_MATRICES)

cases(
    "LstsqV2",
    """f(x.T, y.T); f(x.T, v, 'gels'); f(t, x, 'gelsd'); f(x, y, 'gelss'); f(t, t[:1], 'gelsy')
    f(z.T, z.T * z.T, 'gelsd'); f(m, v, 'gels')""",
    **_MATRICES,
)
cases("LstsqV2", "f(np.ones((3, 2), 'f4'), v, 'gelsd')", differentiate=False)
refuses("LstsqV2", "B", "f(x, v); f(t, normal(3, 3, 1))")
