from functools import partial

import numpy
import scipy.linalg as sl

from ._declaring import case, normal
from ._declaring import record as _record


def record(name, *cases):
    _record(f"linalg.{name}", *cases)


def complex_normal(*shape, seed=0):
    return normal(*shape, seed=seed) + 1j * normal(*shape, seed=seed + 10)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def hermitian(a):
    return (a + adjoint(a)) / 2


def without_phases(*vectors):
    """What does not depend on the phase of each column."""
    return [v * v[:1].conj() for v in vectors]


EYE = numpy.eye(3)
A, B, Z = normal(3, 3), normal(3, 3, seed=1), complex_normal(3, 3)
TALL, WIDE, V, W = normal(4, 2), normal(2, 4), normal(3), normal(3, seed=1)
STACK = normal(2, 3, 3)
# Each triangle of these stands for a different positive definite matrix.
P, Q, PZ = A + 6 * EYE, B + 5 * EYE, Z + 7 * EYE
JORDAN = 2 * EYE + numpy.eye(3, k=1)
BATCHES = "1.16.0"

# Dense systems

record(
    "solve",
    case(sl.solve, A, V),
    case(sl.solve, Z, B),
    case(partial(sl.solve, transposed=True), A, B),
    *(case(partial(sl.solve, assume_a=kind), PZ, V) for kind in ("sym", "her", "pos")),
    case(partial(sl.solve, assume_a="pos", lower=True), P, V),
    *(
        case(partial(sl.solve, assume_a=kind), P, V, since="1.15.0")
        for kind in ("diagonal", "tridiagonal", "lower triangular", "upper triangular")
    ),
    case(sl.solve, STACK, V, since=BATCHES),
)
record(
    "solve_triangular",
    case(sl.solve_triangular, P, V),
    case(partial(sl.solve_triangular, trans="C", lower=True, unit_diagonal=True), Z, B),
)
record(
    "cho_solve",
    case(lambda c, b: sl.cho_solve((c, True), b), P, V),
    case(lambda a, b: sl.cho_solve(sl.cho_factor(a), b), PZ, B),
    case(lambda b: sl.cho_solve(sl.cho_factor(STACK + 6 * EYE), b), B, since=BATCHES),
)
record(
    "lu_solve",
    case(lambda a, b: sl.lu_solve(sl.lu_factor(a), b), A, V),
    *(case(lambda a, b, t=t: sl.lu_solve(sl.lu_factor(a), b, t), Z, B) for t in (1, 2)),
    case(lambda b: sl.lu_solve(sl.lu_factor(B), b), V),
    case(lambda a, b: sl.lu_solve(sl.lu_factor(a), b), STACK, B, since=BATCHES),
)
record(
    "inv",
    case(sl.inv, A),
    case(sl.inv, Z),
    case(partial(sl.inv, assume_a="pos", lower=True), STACK + 6 * EYE, since="1.17.0"),
)
record("det", case(sl.det, A), case(sl.det, Z), case(sl.det, STACK))
record(
    "norm",
    case(sl.norm, V),
    case(sl.norm, Z),
    case(partial(sl.norm, ord=1, axis=0, keepdims=True), A),
    case(lambda x: sl.norm(1e200 * x) / 1e200, V),
)
record(
    "pinv",
    case(sl.pinv, TALL),
    case(partial(sl.pinv, atol=0.5, return_rank=True), numpy.diag([3, 2, 0.1]) + Z / 20),
    case(lambda u, v: sl.pinv(numpy.outer(u, v), rtol=1e-8), V, W),
)
record(
    "pinvh",
    case(sl.pinvh, A),
    case(
        partial(sl.pinvh, lower=False, rtol=0.2, return_rank=True), numpy.diag([3, -2, 0]) + Z / 20
    ),
)
record(
    "lstsq",
    case(sl.lstsq, TALL, normal(4)),
    case(partial(sl.lstsq, lapack_driver="gelss", cond=1e-8), WIDE, normal(2, 2)),
    case(partial(sl.lstsq, lapack_driver="gelsy"), TALL, normal(4)),
    case(lambda a, b: sl.lstsq(a, b)[0], normal(2, 4, 2), normal(4, 1), since=BATCHES),
)
record("bandwidth", case(lambda a: sl.bandwidth(numpy.triu(a, -1))[0] * a, A))
record("issymmetric", case(lambda a: sl.issymmetric(a + a.T, atol=1e-9) * a, A))
record("ishermitian", case(lambda a: sl.ishermitian(hermitian(a)) * a, Z))

# Structured systems

BANDS = normal(4, 5) + numpy.c_[[0, 6, 0, 0]]
UPPER = complex_normal(3, 5) + numpy.c_[[0, 0, 8]]
LOWER = normal(3, 5) + numpy.c_[[8, 0, 0]]
record(
    "solve_banded",
    case(partial(sl.solve_banded, (2, 1)), BANDS, normal(5)),
    case(partial(sl.solve_banded, (1, 1)), BANDS[:3], complex_normal(5, 2)),
    case(partial(sl.solve_banded, (0, 2)), UPPER, normal(5)),
    case(partial(sl.solve_banded, (2, 1)), BANDS, normal(2, 5, 1), since=BATCHES),
)
record(
    "solveh_banded",
    case(partial(sl.solveh_banded, lower=True), LOWER[:2], normal(5)),
    case(sl.solveh_banded, UPPER, normal(5, 2)),
    case(sl.solveh_banded, UPPER[1:], normal(5)),
    case(partial(sl.solveh_banded, lower=True), UPPER[::-1], normal(5)),
)
record(
    "cholesky_banded",
    case(partial(sl.cholesky_banded, lower=True), LOWER),
    case(sl.cholesky_banded, complex_normal(3, 65) + numpy.c_[[0, 0, 12]]),
    case(sl.cholesky_banded, LOWER[:1]),
)
record(
    "cho_solve_banded",
    case(lambda c, b: sl.cho_solve_banded((c, True), b), LOWER, normal(5)),
    case(lambda a, b: sl.cho_solve_banded((sl.cholesky_banded(a), False), b), UPPER, normal(5, 2)),
)
record(
    "solve_toeplitz",
    case(lambda c, r, b: sl.solve_toeplitz((c, r), b), P[0], V, W),
    case(sl.solve_toeplitz, PZ[0], B),
    case(sl.solve_toeplitz, STACK[0] + [5, 0, 0], V, since=BATCHES),
)
record(
    "matmul_toeplitz",
    case(lambda c, r, x: sl.matmul_toeplitz((c, r), x), normal(4), V, W),
    case(sl.matmul_toeplitz, Z[0], B),
)
record(
    "solve_circulant",
    case(sl.solve_circulant, P[0], V),
    case(partial(sl.solve_circulant, caxis=0, baxis=-1, outaxis=0), PZ, B),
    case(lambda c, b: sl.solve_circulant(c - c.mean(), b, "lstsq", 1e-9), V, W),
)

# Factorisations

record("cholesky", case(sl.cholesky, P), case(partial(sl.cholesky, lower=True), PZ))
record(
    "cho_factor",
    case(lambda a: numpy.triu(sl.cho_factor(a)[0]), P),
    case(lambda a: numpy.tril(sl.cho_factor(a, lower=True)[0]), PZ),
)
record("lu_factor", *(case(sl.lu_factor, a) for a in (A, Z, TALL, WIDE, A[:1, :1])))
record(
    "lu",
    case(sl.lu, B),
    case(partial(sl.lu, permute_l=True), TALL),
    case(partial(sl.lu, p_indices=True), complex_normal(3, 4)),
    case(sl.lu, STACK),
)
HOLLOW = normal(4, 4) * (1 - 0.99 * numpy.eye(4))  # which needs pivots of two rows
record(
    "ldl",
    case(sl.ldl, HOLLOW),
    case(partial(sl.ldl, lower=False), HOLLOW),
    case(lambda a: sl.ldl(hermitian(a)), Z),
    case(partial(sl.ldl, hermitian=False), Z),
)
record(
    "qr",
    case(partial(sl.qr, mode="economic", pivoting=True), normal(4, 3)),
    case(sl.qr, Z),
    case(partial(sl.qr, pivoting=True), WIDE),
    case(partial(sl.qr, mode="r"), TALL),
)
record(
    "rq",
    case(sl.rq, A),
    case(sl.rq, complex_normal(4, 2)),
    case(partial(sl.rq, mode="economic"), WIDE),
    case(partial(sl.rq, mode="r"), WIDE),
)
record(
    "svd",
    case(partial(sl.svd, full_matrices=False), TALL),
    case(partial(sl.svd, lapack_driver="gesvd"), A),
    case(partial(sl.svd, compute_uv=False), Z),
)
record("svdvals", case(sl.svdvals, WIDE), case(sl.svdvals, Z))
record(
    "polar",
    case(sl.polar, TALL),
    case(sl.polar, 2 * EYE),
    case(sl.polar, WIDE),
    case(partial(sl.polar, side="left"), Z),
)
record(
    "orthogonal_procrustes",
    case(sl.orthogonal_procrustes, TALL, WIDE.T),
    case(sl.orthogonal_procrustes, EYE, EYE),
    case(sl.orthogonal_procrustes, Z, B, since="1.15.0"),
)
record("orth", case(sl.orth, TALL), case(lambda u, v: sl.orth(numpy.outer(u, v), 1e-9), V, W))


def projector(basis):
    return basis @ adjoint(basis)


record(
    "null_space",
    case(sl.null_space, A[:2]),
    case(lambda a: projector(sl.null_space(a)), numpy.eye(2, 4) + 0j),
    case(lambda u, v: projector(sl.null_space(numpy.outer(u, v), 1e-9)), V, W),
    case(partial(sl.null_space, rcond=0.2), numpy.diag([3, 2, 0.2]) + A / 20),
)

# Eigenvalues

record(
    "eigh",
    case(sl.eigh, A, Q),
    case(partial(sl.eigh, lower=False, driver="ev"), A),
    case(lambda a, b: without_phases(sl.eigh(a, b)[1]), Z, PZ),
    *(case(partial(sl.eigh, type=kind, subset_by_index=[1, 2]), A, Q) for kind in (1, 2, 3)),
    case(partial(sl.eigh, subset_by_value=(1.5, numpy.inf)), numpy.diag([1, 2, 3]) + A / 20),
    case(partial(sl.eigh, subset_by_value=(50, 60)), A),
    case(lambda a: without_phases(sl.eigh(a)[1][:, 2:]), numpy.diag([1.0, 1, 3])),
    case(lambda a: sl.eigh(a)[1] ** 2, STACK, since=BATCHES),
)
record(
    "eigvalsh",
    case(sl.eigvalsh, Z),
    case(partial(sl.eigvalsh, lower=False, type=2, subset_by_value=(0, 99)), A, Q),
)


def in_order(values, *vectors):
    """A small change may reorder the eigenvalues of a pencil."""
    order = numpy.argsort(values.real + values.imag / 100)
    return values[order], without_phases(*(each[:, order] for each in vectors))


SINGULAR = numpy.diag([1.0, 1, 0])
record(
    "eig",
    case(lambda a, b: in_order(*sl.eig(a, b, left=True)), A, Q),
    case(sl.eig, P * [1, 2, 3]),
    case(sl.eig, Z),
    case(partial(sl.eig, left=True, right=False), Z),
    case(lambda a, b: in_order(*sl.eig(a, b)), Z, B),
    case(sl.eig, P * [1, 2, 3], Q),
)
record(
    "eigvals",
    case(sl.eigvals, A),
    case(lambda a, b: in_order(sl.eigvals(a, b))[0], A, Q),
    case(lambda a, b: sl.eigvals(a, b).sum(), 2 * Q, Q),
    case(lambda a, b: (w := sl.eigvals(a, b @ SINGULAR))[abs(w) < 1e6].sum(), P, Q),
)


def pairs(values, vectors):
    return values, without_phases(vectors)


record(
    "eig_banded",
    case(lambda a: pairs(*sl.eig_banded(a, lower=True, select="i", select_range=(0, 0))), LOWER),
    case(lambda a: pairs(*sl.eig_banded(a)), UPPER),
)
record(
    "eigvals_banded",
    case(sl.eigvals_banded, UPPER[1:, :3]),
    case(partial(sl.eigvals_banded, lower=True, select="v", select_range=(8, 99)), LOWER),
)
record(
    "eigh_tridiagonal",
    case(partial(sl.eigh_tridiagonal, select="i", select_range=(1, 1)), V, W[:2]),
    case(lambda d, e: pairs(*sl.eigh_tridiagonal(d, e)), normal(4), V),
    case(partial(sl.eigh_tridiagonal, eigvals_only=True, lapack_driver="sterf"), V, W[:2]),
)
record(
    "eigvalsh_tridiagonal",
    case(partial(sl.eigvalsh_tridiagonal, select="i", select_range=(0, 0)), V, W[:2]),
    case(sl.eigvalsh_tridiagonal, normal(4), V),
)

# Functions of a matrix, and matrix equations

for name in ("expm", "cosm", "sinm", "tanm", "coshm", "sinhm", "tanhm"):
    record(name, *(case(getattr(sl, name), a / 2) for a in (A, Z, JORDAN)))
record(
    "expm_frechet",
    case(sl.expm_frechet, A, B),
    case(partial(sl.expm_frechet, compute_expm=False), Z, B),
)
for name in ("sqrtm", "logm"):
    function = getattr(sl, name)
    record(
        name,
        case(function, P * [0.1, 0.2, 0.3]),
        case(lambda a, f=function: f(a).astype(complex), Z),
        # Older versions give a complex root where eigenvalues are complex.
        *(case(lambda a, f=function: f(a).real, a) for a in (EYE, JORDAN)),
        case(function, numpy.diag([-2, 1, 3]) + A / 10),
        case(function, STACK + 6 * EYE, since=BATCHES),
    )
record(
    "fractional_matrix_power",
    case(sl.fractional_matrix_power, P * [0.1, 0.2, 0.3], 0.3),
    case(lambda a: sl.fractional_matrix_power(a, -1.5), Z),
    case(lambda a: sl.fractional_matrix_power(a, 0.5).real, JORDAN),
    case(lambda a: sl.fractional_matrix_power(a, 2), SINGULAR),
)
record(
    "solve_sylvester",
    case(sl.solve_sylvester, P, A[:2, :2], B[:, :2]),
    case(sl.solve_sylvester, PZ, Z, B + 0j),
    case(sl.solve_sylvester, STACK, JORDAN + 3 * EYE, B, since=BATCHES),
)
record(
    "solve_continuous_lyapunov",
    case(sl.solve_continuous_lyapunov, P, B),
    case(sl.solve_lyapunov, PZ, Z),
)
record(
    "solve_discrete_lyapunov",
    case(sl.solve_discrete_lyapunov, A / 4, B),
    case(partial(sl.solve_discrete_lyapunov, method="bilinear"), Z / 5, PZ),
)
for name in ("solve_continuous_are", "solve_discrete_are"):

    def riccati(a, b, q, r, *others, name=name, **options):
        return getattr(sl, name)(a, b, hermitian(q), hermitian(r), *others, **options)

    record(
        name,
        case(riccati, A / 2, B[:, :2], P, Q[:2, :2]),
        case(
            partial(riccati, balanced=False), Z / 2, Z[:, :2], PZ, PZ[1:, 1:], PZ / 7, Z[:, 1:] / 4
        ),
        case(lambda s, f=riccati: f(A, B, P, Q, s=s), B / 4),
        case(getattr(sl, name), 0.9, 1.0, 2.0, 0.5),
    )

# Special matrices

record(
    "block_diag",
    case(lambda a, v, x: sl.block_diag(a, [[1, 2]], v, x, []), TALL, V, 2.0),
    case(sl.block_diag, STACK, Z, since=BATCHES),
)
record(
    "toeplitz",
    case(sl.toeplitz, V, normal(4)),
    case(sl.toeplitz, Z[0]),
    case(sl.toeplitz, A, since="1.17.0"),
)
record("hankel", case(sl.hankel, V, normal(4)), case(sl.hankel, Z[0]))
record("circulant", case(sl.circulant, V), case(sl.circulant, Z))
record("leslie", case(sl.leslie, V, W[:2]))
record("diagsvd", case(lambda s: sl.diagsvd(s, 3, 4), V), case(lambda s: sl.diagsvd(s, 4, 3), V))
record("kron", case(lambda a, b: sl.kron(a, b), TALL, Z))
record(
    "convolution_matrix",
    *(
        case(partial(sl.convolution_matrix, n=4, mode=mode), V)
        for mode in ("full", "same", "valid")
    ),
)
record("companion", case(sl.companion, P[0]), case(sl.companion, Z, since="1.15.0"))
record(
    "fiedler_companion",
    case(sl.fiedler_companion, normal(6) + 3),
    case(sl.fiedler_companion, Z[0, :2]),
)
record("fiedler", case(sl.fiedler, V), case(sl.fiedler, A, since="1.15.0"))
record(
    "khatri_rao", case(sl.khatri_rao, TALL, Z[:, :2]), case(sl.khatri_rao, STACK, A, since=BATCHES)
)
