import numpy
import scipy.sparse
import scipy.sparse.linalg as sla
from scipy.sparse import csc_array, csc_matrix, csr_array

from ._declaring import case, normal, record

N = 6
PATTERN = (abs(numpy.subtract.outer(range(N), range(N))) <= 1) | numpy.eye(N, k=3, dtype=bool)
ROWS, COLUMNS = numpy.int32(numpy.nonzero(PATTERN))
ENTRIES = 0.5 * normal(len(ROWS)) + (3.0 + ROWS) * (ROWS == COLUMNS)
ENTRIES[1] = 0  # a stored zero has a derivative
COMPLEX = ENTRIES + 0.3j * normal(len(ROWS), seed=1)
B, BS, CB = normal(N), normal(N, 2), normal(N) + 1j * normal(N, seed=1)
START = numpy.cos(numpy.arange(N))


def matrix(entries, kind=csc_array):
    return kind((entries, (ROWS, COLUMNS)), shape=(N, N))


def hermitian(entries):
    a = matrix(entries)
    return (a + a.T.conj()).tocsc()


def operator(entries):
    a = matrix(entries)
    return sla.LinearOperator((N, N), lambda v: a @ v, lambda v: a.T.conj() @ v)


def in_blocks(x):
    return csc_matrix((x, ([0, 0, 1, 1, 2, 3, 3], [0, 1, 0, 1, 2, 3, 2])))


CONSTANT, DENSE = matrix(ENTRIES), matrix(ENTRIES).toarray()
BLOCKS = numpy.array([2.0, 0.0, 1.0, 3.0, 4.0, 2.0, 0.0])

record(
    "sparse.linalg.spsolve",
    case(lambda a, b: sla.spsolve(matrix(a), b), ENTRIES, B),
    case(lambda a, b: sla.spsolve(matrix(a, csr_array), b, "NATURAL", False), COMPLEX, BS),
    case(lambda a, b: sla.spsolve(matrix(a, csc_matrix), b[:, None]), ENTRIES, CB),
    case(lambda b: sla.spsolve(CONSTANT, [b[0], 1, 2, 3, 4, b[1]]), B),
    case(lambda a: sla.spsolve(matrix(a), numpy.arange(N)), ENTRIES),
    case(lambda a, b: sla.spsolve(matrix(a), matrix(b)[:, :3]).toarray(), ENTRIES, COMPLEX),
    case(lambda a: sla.spsolve(matrix(a), CONSTANT[:, [2]]), ENTRIES),
    case(lambda b: sla.spsolve(in_blocks(BLOCKS), in_blocks(b)).toarray(), BLOCKS),
    case(lambda a, b: sla.spsolve(matrix(a), b), ENTRIES.astype("f"), B.astype("f"), rtol=1e-5),
)
record("sparse.linalg.inv", case(lambda a: sla.inv(in_blocks(a)).toarray(), BLOCKS, order=1))
record(
    "sparse.linalg.splu",
    case(lambda a, b: sla.splu(matrix(a)).solve(numpy.asarray(b)), ENTRIES, B, order=1),
    case(lambda a, b: sla.splu(matrix(a), "NATURAL").solve(numpy.asarray(b), "T"), COMPLEX, BS),
    case(
        lambda a, b: sla.splu(matrix(a), diag_pivot_thresh=0).solve(numpy.asarray(b), trans="H"),
        COMPLEX,
        CB,
    ),
)
record(
    "sparse.linalg.SuperLU.solve",
    case(lambda b: sla.splu(CONSTANT).solve(numpy.asarray(b)), B),
    case(lambda b: sla.splu(matrix(COMPLEX)).solve(numpy.asarray(b), trans="T"), BS),
    case(lambda b: sla.splu(matrix(COMPLEX)).solve(numpy.asarray(b), "H"), CB),
    case(lambda b: sla.spilu(CONSTANT, drop_tol=0.3).solve(numpy.asarray(b)), B),
    case(lambda b: sla.factorized(CONSTANT)(numpy.asarray(b)), B),
)
record(
    "sparse.linalg.factorized",
    case(lambda a, b: sla.factorized(matrix(a))(numpy.asarray(b)), ENTRIES, B, order=1),
)


def triangular(a, b, lower=True, kind="csr", **options):
    triangle = (scipy.sparse.tril if lower else scipy.sparse.triu)(matrix(a), format=kind)
    return sla.spsolve_triangular(triangle, b, lower, **options)


record(
    "sparse.linalg.spsolve_triangular",
    case(triangular, ENTRIES, B, order=1),
    case(lambda a, b: triangular(a, b, False, "csc"), COMPLEX, BS),
    case(lambda a, b: triangular(a, b, unit_diagonal=True), ENTRIES, CB),
    case(lambda b: triangular(ENTRIES, b, False, overwrite_A=False), B),
)


def iterative(name, make, *others, order=1):
    def solve(a, b, **options):
        return getattr(sla, name)(a, b, **({"rtol": 1e-12} | options))[0]

    first = case(lambda a, b: solve(make(a), b), ENTRIES, B, order=order)
    others = [case(lambda *args, f=f: f(solve, *args), *args) for f, *args in others]
    record(f"sparse.linalg.{name}", first, *others)


def jacobi(a):
    return scipy.sparse.diags_array(1 / a.diagonal())


def incomplete(a, b):
    M = sla.LinearOperator((N, N), sla.spilu(matrix(a), drop_tol=0.2).solve)
    return sla.gmres(matrix(a), b, rtol=1e-12, M=M)[0]


iterative(
    "cg",
    hermitian,
    (lambda cg, a, b: cg(hermitian(a), b, x0=b, M=jacobi(hermitian(a))), COMPLEX, CB),
    (lambda cg, b: cg(hermitian(ENTRIES), b[:, None], rtol=0, atol=1e-12), B),
    (lambda cg, a: cg(a @ a.T, B), DENSE),
    (lambda cg, a: cg(operator(a).H @ operator(a), B), COMPLEX),
    order=2,
)
iterative(
    "gmres",
    matrix,
    (lambda gmres, a, b: gmres(operator(a), b, restart=4, M=jacobi(matrix(a))), COMPLEX, B),
    (lambda gmres, k: gmres(sla.LinearOperator((N, N), lambda v: DENSE @ v + k * v), B), 0.3),
)
iterative("minres", hermitian, (lambda f, s: f(hermitian(ENTRIES), B, shift=s), 9.0))
iterative("bicgstab", matrix, (lambda f, a: f(matrix(a), CB, maxiter=50), COMPLEX))
for name in ("bicg", "cgs", "gcrotmk", "lgmres", "qmr", "tfqmr"):
    iterative(name, matrix)
record("sparse.linalg.spilu", case(incomplete, ENTRIES, B, order=1))
record(
    "sparse.linalg.LinearOperator",
    case(lambda a: (operator(a) @ B, operator(a).rmatvec(B)), ENTRIES, order=1),
    case(
        lambda a, b: (operator(a).T @ numpy.asarray(b), numpy.asarray(b).T @ operator(a)),
        COMPLEX,
        BS,
    ),
    case(lambda a: (a[0] * operator(a) - operator(a) / a[2]) @ B, ENTRIES),
)
OUTSIDE = sla.LinearOperator(
    (N, N), lambda v: numpy.cumsum(v), lambda v: numpy.cumsum(v[::-1])[::-1]
)
for name, use in {
    "__matmul__": lambda x: OUTSIDE @ x,
    "__mul__": lambda x: sla.aslinearoperator(CONSTANT) * x,
    "dot": lambda x: OUTSIDE.dot(x),
    "matmat": lambda x: sla.aslinearoperator(DENSE).matmat(x.reshape(N, 1)),
    "matvec": lambda x: OUTSIDE.matvec(x),
    "rmatvec": lambda x: OUTSIDE.rmatvec(x),
}.items():
    record(
        f"sparse.linalg.LinearOperator.{name}",
        case(lambda b, f=use: f(numpy.asarray(b)), B, order=1),
    )
record(
    "sparse.linalg.aslinearoperator",
    case(lambda a, b: sla.aslinearoperator(matrix(a)).matvec(b), ENTRIES, B, order=1),
    case(lambda a: sla.aslinearoperator(a).H.matmat(BS), DENSE * 1j),
)


def modes(a, k=2, find=sla.eigsh, **options):
    """The values, and each vector without its arbitrary phase."""
    values, vectors = find(a, k, v0=START, **options)
    return values, vectors * vectors[:1].conj()


def mass(m):
    return scipy.sparse.diags_array(
        [0.1 * m[1:], 2 + m**2, 0.1 * m[1:]], offsets=[-1, 0, 1]
    ).tocsc()


record(
    "sparse.linalg.eigsh",
    case(lambda a, m: modes(hermitian(a), M=mass(m), sigma=0), ENTRIES, B),
    case(lambda a: modes(hermitian(a), 3, which="BE"), ENTRIES),
    case(lambda a: sla.eigsh(hermitian(a), 3, which="SM", return_eigenvectors=False), ENTRIES),
    case(lambda m: modes(hermitian(ENTRIES), M=mass(m), which="SA"), B),
    case(lambda a, m: modes(hermitian(a), M=mass(m), sigma=1, mode="buckling"), ENTRIES, B),
    case(lambda a: modes(hermitian(a), which="LA"), COMPLEX),
    case(lambda a, m: modes(hermitian(a), M=mass(m) + 0j * mass(m), sigma=1), COMPLEX, B),
    case(lambda a: modes(a + a.T, sigma=9.0), DENSE),
    case(lambda a: modes(operator(a) + operator(a).T, 1), ENTRIES),
)
record(
    "sparse.linalg.eigs",
    case(lambda a: modes(matrix(a), 2, sla.eigs), COMPLEX),
    case(lambda a, m: modes(matrix(a), 1, sla.eigs, M=mass(m), sigma=0), ENTRIES, B),
    case(lambda a: sla.eigs(a - a.T + a / 9, 2, v0=START, return_eigenvectors=False), DENSE),
)


def truncated(a):
    u, s, vh = sla.svds(a, 2, v0=START[: min(a.shape)])
    return s, (u * s) @ vh


record(
    "sparse.linalg.svds",
    case(lambda a: truncated(matrix(a)[:, :4]), ENTRIES, order=1),
    case(lambda a: truncated(a[:5]), matrix(COMPLEX).toarray()),
    case(lambda a: sla.svds(operator(a), 2, return_singular_vectors=False), ENTRIES),
)
SMOOTH = ENTRIES + (ENTRIES == 0)
record(
    "sparse.linalg.norm",
    case(lambda a: sla.norm(matrix(a)), ENTRIES),
    case(
        lambda a: [sla.norm(matrix(a, csc_matrix), p) for p in (1, -1, numpy.inf, -numpy.inf)],
        COMPLEX,
    ),
    case(lambda a: sla.norm(matrix(a), 2), ENTRIES, rtol=1e-8, since="1.17.0"),
    case(lambda a: [sla.norm(matrix(a), p, 0) for p in (None, 1, 3, numpy.inf)], SMOOTH),
    case(
        lambda a: [sla.norm(matrix(a), axis=-1), sla.norm(matrix(a, csc_matrix), 1, (1, 0))],
        COMPLEX,
    ),
    case(lambda a: sla.norm(scipy.sparse.coo_matrix((a, (ROWS // 2, COLUMNS))), "fro"), ENTRIES),
)
record(
    "sparse.linalg.expm",
    case(lambda a: sla.expm(a), -0.1 * normal(3, 3)),
    case(lambda a: sla.expm(matrix(a)).toarray(), -0.1 * ENTRIES),
    case(lambda t: sla.expm(-1j * t * matrix(ENTRIES, csc_matrix)) @ B, 0.7),
)
record(
    "sparse.linalg.expm_multiply",
    case(lambda a, b: sla.expm_multiply(matrix(a), b), -0.01 * ENTRIES, B, order=1),
    case(lambda t: sla.expm_multiply(-1j * t * DENSE, BS), 0.7),
    case(lambda b, t: sla.expm_multiply(-CONSTANT, b, start=0.1, stop=t, num=3), B, 0.3),
)
