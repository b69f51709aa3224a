"""What the records do not show of `scipy.sparse.linalg`: costs, refusals and other transforms."""

import subprocess
import sys
import tracemalloc
from unittest import mock

import numpy
import pytest
import scipy.sparse
import scipy.sparse.linalg as sla

import arrayx as ax
from arrayx._scipy import twins
from checks import close, differences

N = 8
LOAD = numpy.cos(numpy.arange(N))
K = 1.5 + numpy.sin(numpy.arange(N + 1.0))


def rod(k, is_held=True):
    """Springs in a row. Without those at its ends it is free to move, so is singular."""
    ends = k * (is_held | (numpy.arange(len(k)) % (len(k) - 1) > 0))
    bands = [-k[1:-1], ends[:-1] + ends[1:], -k[1:-1]]
    return scipy.sparse.diags_array(bands, offsets=[-1, 0, 1], format="csc")


def plate(k, side=4):
    """Its second eigenvalue repeats."""
    line = rod(numpy.ones(side + 1))
    return k * scipy.sparse.kronsum(line, line, format="csc")


def densely(k, b=LOAD):
    return numpy.linalg.solve(rod(k).toarray(), b)


SOLVERS = {
    "spsolve": lambda k: sla.spsolve(rod(k), LOAD),
    "cg": lambda k: sla.cg(rod(k), LOAD, rtol=1e-13)[0],
    "operator": lambda k: sla.gmres(sla.LinearOperator((N, N), rod(k).dot), LOAD, rtol=1e-13)[0],
}


@pytest.mark.slow
@pytest.mark.parametrize("solve", SOLVERS.values(), ids=SOLVERS)
def test_under_every_transform(solve):
    close(ax.jacfwd(solve)(K), ax.jacrev(densely)(K), 1e-7, 1e-9)
    close(ax.jacrev(solve)(K), ax.jacrev(densely)(K), 1e-7, 1e-9)
    want = ax.hessian(lambda k: densely(k)[3] ** 2)(K)
    close(ax.hessian(lambda k: solve(k)[3] ** 2)(K), want, 1e-7, 1e-9)
    slopes = ax.grad(lambda k: solve(k)[3])
    want = ax.grad(lambda k: densely(k)[3])(K)
    close(ax.vmap(slopes)(numpy.stack([K, 2 * K])), [want, want / 4], 1e-7, 1e-9)
    close(ax.jit(slopes)(K), want, 1e-7, 1e-9)


def test_a_twin_that_was_declared_under_a_mock_serves_the_real_function():
    twins.load("scipy.sparse.linalg")
    with mock.patch.dict(twins.by_name), mock.patch.dict(twins._by_original):
        with mock.patch.object(sla, "lsmr"):
            twins.twin("sparse.linalg.lsmr")(lambda A, b: A + b)
        assert twins.twin_of(sla.lsmr)(1, 2) == 3


FIRST_USE = """
import arrayx, numpy, scipy.sparse.linalg
solve = scipy.sparse.linalg.factorized(4 * scipy.sparse.eye_array(2, format="csc"))
print(arrayx.grad(lambda b: solve(b).sum())(numpy.ones(2)))
"""


@pytest.mark.slow
def test_factors_made_beforehand_may_be_all_that_a_transform_sees_of_scipy(tmp_path):
    (script := tmp_path / "first_use.py").write_text(FIRST_USE)
    assert subprocess.check_output([sys.executable, script], text=True) == "[0.25 0.25]\n"


def test_the_backward_pass_reuses_the_factors():
    def stepped(k):
        solve, u = sla.factorized(rod(k)), LOAD
        for _ in range(3):
            u = solve(u)
        return sla.spsolve(rod(k), u).sum()

    with mock.patch.object(sla, "splu", wraps=sla.splu) as splu:
        _, pull = ax.vjp(stepped, K)
        assert splu.call_count == 2
        (slopes,) = pull(1.0)
        assert splu.call_count == 2
    close(slopes, ax.grad(lambda k: densely(k, densely(k, densely(k, densely(k)))).sum())(K))


@pytest.mark.slow
@pytest.mark.parametrize(
    "loss",
    [
        lambda k: sla.spsolve(rod(k), k[1:]).sum(),
        lambda k: sla.cg(rod(k) + scipy.sparse.eye_array(len(k) - 1), k[1:])[0].sum(),
        lambda k: (sla.eigsh(rod(k), 1, sigma=0)[1] ** 4).sum(),
        lambda k: sla.inv(scipy.sparse.diags_array(k, format="csc")).sum(),
    ],
)
def test_nothing_becomes_dense(loss):
    ax.grad(loss)(K)
    k = numpy.linspace(1, 2, 5001)
    tracemalloc.start()
    ax.grad(loss)(k)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * k.nbytes


@pytest.mark.parametrize("k", [K, numpy.ones(N + 1)], ids=["by rounding", "exactly"])
def test_a_singular_matrix_raises(k):
    with pytest.raises(numpy.linalg.LinAlgError, match="spsolve: the matrix is singular"):
        ax.grad(lambda k: sla.spsolve(rod(k, is_held=False), LOAD).sum())(k)


def test_a_penalty_does_not_make_a_matrix_singular():
    def loss(k):
        return sla.spsolve(rod(k * numpy.r_[1e30, numpy.ones(N)]), LOAD).sum()

    close(ax.grad(loss)(K), differences(loss, K), 1e-6, 1e-8)


def test_only_a_derivative_needs_convergence():
    def loss(k):
        assert sla.cg(rod(K), LOAD, maxiter=2)[1] == 2
        return sla.cg(rod(k), LOAD, maxiter=2)[0].sum()

    with pytest.raises(RuntimeError, match="cg did not converge"):
        ax.grad(loss)(K)
    with pytest.raises(RuntimeError, match="cg did not converge"):
        ax.grad(lambda x0: sla.cg(rod(K), LOAD, x0, maxiter=2)[0].sum())(LOAD)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_the_adjoint_solve_takes_the_adjoint_of_the_preconditioner(dtype):
    def drift(k):
        return (rod(k) + 3 * scipy.sparse.eye_array(N, k=1)).astype(dtype).tocsc()

    def first(k):
        M = sla.LinearOperator((N, N), sla.spilu(drift(k)).solve, dtype=dtype)
        return sla.gmres(drift(k), LOAD.astype(dtype), restart=2, M=M)[0][0]

    want = ax.grad(lambda k: numpy.linalg.solve(drift(k).toarray(), LOAD)[0])(K)
    with mock.patch.object(sla, "lgmres", side_effect=AssertionError("the last resort")):
        close(ax.grad(first)(K), want, 1e-3, 1e-6)


@pytest.mark.slow
def test_a_cotangent_with_no_solution_raises():
    balanced = LOAD - LOAD.mean()
    with pytest.raises(RuntimeError, match="cg: the solve for the derivative did not converge"):
        ax.grad(lambda k: sla.cg(rod(k, is_held=False), balanced)[0][0])(K)


@pytest.mark.slow
@pytest.mark.parametrize("name", "bicg bicgstab cg cgs gcrotmk gmres lgmres minres qmr".split())
def test_the_adjoint_solve_ignores_scale_and_the_first_guess(name):
    options = {"rtol": 1e-12} if name == "minres" else {"rtol": 0, "atol": 1e-10}

    def last(k):
        return getattr(sla, name)(rod(k), LOAD, densely(K), maxiter=2, **options)[0][-1]

    pull, want = ax.vjp(last, K)[1], ax.grad(lambda k: densely(k)[-1])(K)
    for scale in (1e-200, 1e200):
        close(pull(scale)[0] / scale, want, 1e-6, 1e-8)


def by_steps(make):
    def loss(k):
        u = LOAD
        for step in (1.0, 2.0):
            u = sla.cg(make(lambda v: v + step * (rod(k) @ v)), u, rtol=1e-12)[0]  # noqa: B023
        return u[0]

    return loss


class Subclass(sla.LinearOperator):
    def __init__(self, function):
        super().__init__(float, (N, N))
        self.function = function

    def _matvec(self, v):
        return self.function(v)


@pytest.mark.slow
@pytest.mark.parametrize("make", [lambda f: sla.LinearOperator((N, N), f), Subclass])
def test_an_operator_may_change_after_its_solve(make):
    close(ax.grad(by_steps(make))(K), differences(by_steps(make), K), 1e-5, 1e-6)


@pytest.mark.slow
def test_a_product_may_fill_a_buffer_like_its_vector():
    def first(k):
        def stencil(v):
            out = numpy.zeros_like(v)
            out[:] = (2 + k) * v
            out[1:] -= k * v[:-1]
            return out

        return sla.gmres(sla.LinearOperator((N, N), stencil, dtype=float), LOAD, rtol=1e-13)[0][3]

    ax.testing.check_grads(first, (0.7,), 2)


@pytest.mark.slow
def test_an_operator_that_cannot_be_followed_is_called():
    scale = [1.0]

    def product(v):
        out = numpy.empty(N)
        out[:] = scale[0] * (rod(K) @ v)
        return out

    A = sla.LinearOperator((N, N), product, dtype=float)
    _, pull = ax.vjp(lambda b: sla.cg(A, b, rtol=1e-12)[0], LOAD)
    close(pull(LOAD)[0], densely(K), 1e-8)
    with pytest.raises(TypeError, match="gmres needs the LinearOperator's rmatvec"):
        ax.grad(lambda b: sla.gmres(A, b)[0].sum())(LOAD)
    scale[0] = 2.0
    with pytest.raises(ValueError, match="LinearOperator changed"):
        pull(LOAD)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(
    "solve",
    [
        sla.spsolve,
        lambda A, b: sla.splu(A).solve(b),
        lambda A, b: sla.bicgstab(A, b, rtol=1e-12)[0],
    ],
)
def test_every_entry_of_a_dense_matrix_has_a_slope(solve):
    A = rod(K).toarray()
    want = ax.grad(lambda A: numpy.linalg.solve(A, LOAD)[0])(A)
    close(ax.grad(lambda A: solve(A, LOAD)[0])(A), want, 1e-7)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda A: sla.splu(A).U.diagonal(), r"SuperLU\.U"),
        (lambda A: sla.spilu(A).solve(LOAD), "spilu, except as the M"),
        (lambda A: sla.spsolve_triangular(A.tocsr(), LOAD), "not triangular"),
        pytest.param(lambda A: sla.lsqr(A, LOAD)[0], "derivative", marks=pytest.mark.slow),
        pytest.param(
            lambda A: sla.eigs(sla.LinearOperator(A.shape, A.dot), 1)[0],
            "eigs with a LinearOperator",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_what_has_no_rule_is_refused(use, message):
    with pytest.raises(TypeError, match=message):
        ax.grad(lambda k: use(rod(k)).sum())(K)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [float, complex])
def test_repeated_eigenvalues_share_their_slopes(dtype):
    def lowest(x):
        A = (plate(1.0) + scipy.sparse.diags_array(x)).astype(dtype)
        return numpy.sort(sla.eigsh(A, 3, sigma=0)[0])

    vectors = numpy.linalg.eigh(plate(1.0).toarray())[1].T ** 2
    shared = (vectors[1] + vectors[2]) / 2
    for jacobian in (ax.jacrev, ax.jacfwd):
        close(jacobian(lowest)(numpy.zeros(16)), [vectors[0], shared, shared], 1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 3], ids=["alone", "with its twin"])
def test_the_vector_of_a_repeated_eigenvalue_raises(count):
    def loss(x, index):
        values, vectors = sla.eigsh(plate(1.0) + scipy.sparse.diags_array(x), count, sigma=0)
        return (vectors[:, values.argsort()[index]] ** 4).sum()

    x = numpy.zeros(16)
    close(ax.grad(loss)(x, 0), differences(lambda x: loss(x, 0), x), 1e-5, 1e-7)
    with pytest.raises(numpy.linalg.LinAlgError, match="eigsh: a value repeats"):
        ax.grad(loss)(x, 1)
    assert numpy.isnan(ax.jvp(lambda x: loss(x, 1), (x,), (numpy.arange(16.0),))[1])


@pytest.mark.slow
@pytest.mark.parametrize("coupling", [0.0, 1.0], ids=["diagonalisable", "defective"])
def test_a_repeated_eigenvalue_of_any_matrix_raises(coupling):
    triangle = numpy.diag([5.0, 5, 1, 2, 3]) + coupling * numpy.eye(5, k=1)
    turn = numpy.linalg.qr(numpy.cos(numpy.arange(25.0) ** 2).reshape(5, 5))[0]
    with pytest.raises(numpy.linalg.LinAlgError, match="eigs: a value repeats"):
        ax.grad(lambda A: sla.eigs(A, 2)[0][0].real)(turn @ triangle @ turn.T)


@pytest.mark.slow
def test_unconverged_eigenvalues_raise():
    with pytest.raises(RuntimeError, match="eigsh did not converge"):
        ax.grad(lambda k: sla.eigsh(rod(k), 1, which="SM", ncv=3, maxiter=1)[0][0])(K)


def test_through_arrayx_scipy():
    solve = ax.scipy.sparse.linalg.spsolve
    close(ax.vmap(lambda b: solve(rod(K), b))(numpy.eye(N)[:2]), densely(K, numpy.eye(N))[:2])
    close(ax.grad(lambda k: solve(rod(k), LOAD)[0])(K), ax.grad(lambda k: densely(k)[0])(K))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::arrayx.FallbackWarning")
@pytest.mark.parametrize(
    "solve",
    [
        lambda la, k: la.spsolve(rod(K), k[1:]),
        lambda la, k: la.cg(numpy.diag(K[1:]) * k[0], LOAD, rtol=1e-12)[0],
        lambda la, k: la.eigsh(rod(k), 2, v0=LOAD)[1] ** 2,
        lambda la, k: la.eigs(rod(k), 2, v0=LOAD)[0].real,
    ],
)
def test_a_result_stays_on_its_device(solve):
    def loss(k):
        return solve(ax.scipy.sparse.linalg, k)[0].sum()

    value, slopes = ax.value_and_grad(loss)(ax.asarray(K, device="pretend"))
    assert str(value.device) == str(slopes.device) == "pretend:0"
    close(slopes.to_device("cpu"), ax.grad(loss)(K), 1e-7)
