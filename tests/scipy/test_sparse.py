"""Tracked sparse matrices act as SciPy's do. The oracle is the same code with no transform."""

import collections
import copy
import pickle
import tracemalloc
import types

import numpy
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse.csgraph
import scipy.sparse.linalg
from scipy import sparse

import arrayx as ax
from scipy_records.sparse import (
    COLUMNS,
    COMPLEX,
    CONSTANT,
    DENSE,
    ROWS,
    VALUES,
    VECTOR,
    WIDE,
    assemble,
    constant,
    dense,
)

pytestmark = pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")

UNORDERED_IF_COMPLEX = "extremes", "bounds", "structure"
QUICK = "sums", "products", "slices", "boundary_conditions"
FREE = numpy.array([3, 0, 2])
FORMATS = "csr csc coo dia lil dok bsr".split()
KINDS = [f"{format}_{flavour}" for format in FORMATS for flavour in ("matrix", "array")]


def boundary_conditions(a, v):
    a[0, :] = 0
    a[:, 0] = 0
    a[0, 0] = 1
    a[1, 1] += v[0]
    a[numpy.ix_(FREE, FREE)] += v[1] * DENSE[:3, :3]
    a[1:3, 2:] = a[:2, :2]
    a[[0, 0], [3, 3]] = v[:2]
    return a


def new_diagonals(a, v):
    a.setdiag(v[:4])
    a.setdiag(0, -3)
    a.setdiag(v[0], 2)
    return a


def in_place(a, v):
    alias = a
    a *= v[0]
    a /= v[2]
    a += constant("csr_array")
    return alias


def through_data(a, v):
    a = a.tocsr()
    transposed = a.T
    a.data *= v[0]
    a.data[1:3] = v[:2]
    a.eliminate_zeros()
    return transposed


def added_to_dense(a, v):
    total = alias = v[0] * DENSE
    total += constant("csr_array")
    total -= a
    return [total, alias]


def resized(a, v):
    a.resize(3, 5)
    return a


def canonical(a, v):
    a.sum_duplicates()
    return a.data.ravel()


OPERATIONS = {
    "conversions": lambda a, v: [a.asformat(format) for format in FORMATS],
    "dense": lambda a, v: [a.toarray(), a.todense(), a.toarray(order="F")],
    "copies": lambda a, v: [a.copy(), copy.copy(a), copy.deepcopy(a), type(a)(a)],
    "transposes": lambda a, v: [a.T, a.conj().transpose(), a.reshape(2, 8), a.real],
    "casts": lambda a, v: [a.astype(complex), a.astype(a.dtype)],
    "scalars": lambda a, v: [2 * a, a * v[0], v[1] * a, a / v[0], -a, a + 0, a.dot(v[0])],
    "sums": lambda a, v: [a + a.T, a - a, a + constant("csc_array"), sum([a, a])],
    "constant sums": lambda a, v: [constant(kind) - a for kind in ("dia_matrix", "coo_array")],
    "builtin sums": lambda a, v: [sum([constant("csc_array"), a]), sum([a], constant("dia_array"))],
    "dense sums": lambda a, v: [a + DENSE, v[:4] - a, DENSE + a, a - v[0] * DENSE],
    "multiply": lambda a, v: [a.multiply(b) for b in (a.T, DENSE, v[:4], v[:4, None], CONSTANT)],
    "broadcast multiply": lambda a, v: a.multiply(sparse.csr_array(v[:4, None])).toarray(),
    "quotient": lambda a, v: (a / (v[:4, None] + 3)).toarray(),
    "star": lambda a, v: [a * a, a * v[:4], v[:4] * a, VECTOR * a, a**2],
    "products": lambda a, v: [a @ v[:4], VECTOR @ a, a @ WIDE, WIDE.T @ a, a @ list(v[:4])],
    "sparse products": lambda a, v: [
        a @ a.T,
        constant("csc_matrix") @ a,
        a @ constant("dia_array"),
    ],
    "functions": lambda a, v: [a.power(3), a.tocsr().expm1(), abs(a + a.T).sqrt()],
    "extremes": lambda a, v: [a.maximum(constant("csr_array") / 7), a.minimum(0.1 * DENSE)],
    "reductions": lambda a, v: [a.sum(), a.sum(0), a.sum(axis=-1), a.mean(), a.mean(1)],
    "bounds": lambda a, v: [a.tocoo().max(), a.tocsr().max(0), a.tocsc()[:, [0]].min(axis=1)],
    "diagonals": lambda a, v: [a.diagonal(), a.diagonal(-1), a.trace()],
    "elements": lambda a, v: [a[0, 0], a[1, 0], a[-1, 3], a[[0, 1, 2], [0, 0, 1]]],
    "slices": lambda a, v: [a[1:, ::2], a[FREE, :][:, FREE], a[numpy.ix_(FREE, FREE)]],
    "masks": lambda a, v: [a[VECTOR > 0], a[:, VECTOR > 0], a[CONSTANT > 0]],
    "rows": lambda a, v: [a[0], a[:, 1], a[2] @ v[:4], a[0] + a[3], a[0] @ a, a[0].sum()],
    "iteration": lambda a, v: [row.toarray().ravel() for row in a.tocsr()],
    "getters": lambda a, v: [a.getrow(0), a.getcol(1), a.getH(), a.asfptype()],
    "structure": lambda a, v: [*a.nonzero(), a.count_nonzero(), a.shape, a.ndim, a > 0.5],
    **{f.__name__: f for f in (boundary_conditions, new_diagonals, in_place, through_data)},
    **{f.__name__: f for f in (added_to_dense, resized, canonical)},
}


def assert_acts_as_scipy(function, at):
    """Types, values, and one product with the Jacobian in each mode."""

    def leaves(v):
        results = function(v.copy())
        return [*map(dense, results if type(results) is list else [results])]

    def flat(v):
        return numpy.concatenate([values.ravel() for values, _ in leaves(v)]).astype(complex)

    def both(v):
        found = leaves(v)
        return numpy.concatenate([values.ravel() for values, _ in found]).astype(complex), found

    _, pull, found = ax.vjp(both, at, has_aux=True)
    for (ours, our_type), (scipys, scipy_type) in zip(found, leaves(at), strict=True):
        assert our_type.tobytes() == scipy_type.tobytes()
        numpy.testing.assert_allclose(numpy.asarray(ours), scipys, atol=1e-13, strict=True)
    along = numpy.cos(numpy.arange(at.size)).astype(at.dtype)
    slope = (flat(at + 1e-6 * along) - flat(at - 1e-6 * along)) / 2e-6
    weights = numpy.exp(1j * numpy.arange(slope.size))
    want = numpy.vdot(weights, slope).real
    numpy.testing.assert_allclose(numpy.vdot(pull(weights)[0], along).real, want, 1e-6, 1e-7)


def offers(name, kind):
    """Whether every SciPy has the operation for this class."""
    if name in "elements slices masks rows boundary_conditions".split():
        return kind[:3] in ("csr", "csc", "lil", "dok") and (name != "rows" or "matrix" in kind)
    limited = {"getters": "matrix", "canonical": ("csr", "csc", "coo", "bsr")}
    limited |= {"extremes": tuple(FORMATS[:-1])}
    limited |= {"through_data": ("csr", "csc", "coo"), "new_diagonals": tuple(FORMATS[:-1])}
    return name not in limited or kind.startswith(limited[name]) or kind.endswith(limited[name])


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        pytest.param(
            name, kind, marks=[pytest.mark.slow] * (kind != "csr_matrix" or name not in QUICK)
        )
        for name in OPERATIONS
        for kind in KINDS
        if offers(name, kind)
    ],
)
def test_operation(name, kind):
    at = COMPLEX if kind == "csc_array" and name not in UNORDERED_IF_COMPLEX else VALUES + 0.1
    assert_acts_as_scipy(lambda v: OPERATIONS[name](assemble(v, kind), v), at)


def test_rows_of_a_sparse_array():
    def rows(v):
        first, *_ = assemble(v, "csr_array")[:, ::-1].tocoo().tocsr()
        vector = sparse.coo_array(v[:4])
        return [first.toarray().ravel(), vector, vector @ v[4:], vector + vector, vector.sum()]

    assert_acts_as_scipy(rows, VALUES)


DENSE_MATRIX_USES = {
    "conversions": lambda m, v: [m.A, m.A1, numpy.asarray(m).ravel(), numpy.array(m), m.getA()],
    "products": lambda m, v: [m * m.T, m * v[:4, None], v[:4] * m, m @ v[:4], m**2, m.dot(VECTOR)],
    "arithmetic": lambda m, v: [2 * m, m * v[0], 1 / (m + 9), DENSE - m, -m, m + v[:4]],
    "functions": lambda m, v: [numpy.exp(m), numpy.multiply(m, m), numpy.sum(m, 0), numpy.sum(m)],
    "linalg": lambda m, v: [numpy.linalg.inv(m), numpy.linalg.solve(m, v[:4]), m.I],
    "methods": lambda m, v: [m.sum(1), m.flatten(), m.max(), m.copy(), numpy.ravel(m)],
    "indexing": lambda m, v: [m[0], m[:, 1], m[0, 0], m[FREE][:, FREE], numpy.diag(m)],
    "sparse": lambda m, v: [sparse.csr_matrix(m), constant("csr_matrix") * m, m * assemble(v)],
    "scipy": lambda m, v: scipy.linalg.solve(m, VECTOR),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:the matrix subclass")
@pytest.mark.parametrize("use", DENSE_MATRIX_USES.values(), ids=DENSE_MATRIX_USES)
def test_dense_result_of_a_matrix_class(use):
    assert_acts_as_scipy(lambda v: use(assemble(v).todense(), v), VALUES + 0.1)


def test_a_filter_divides_by_the_row_sums_of_a_constant_matrix():
    weights = sparse.csc_matrix(abs(DENSE))
    sums = weights.sum(1)

    def filtered(v):
        x = v[:4, None]
        return [numpy.asarray(weights * x / sums)[:, 0], weights * (x / sums), x * sums.T, sums - x]

    assert_acts_as_scipy(filtered, VALUES)


def test_array_times_a_dense_matrix_is_not_taken_as_elementwise():
    with pytest.raises(TypeError, match="write @"):
        ax.grad(lambda v: (DENSE * assemble(v).todense()).sum())(VALUES)


@pytest.mark.parametrize("kind", ["lil_matrix", "lil_array", "dok_matrix", "csr_array"])
def test_assembly_into_a_constant_matrix(kind):
    def assembly(v):
        model = types.SimpleNamespace(K=getattr(sparse, kind)((4, 4)))
        alias = model.K
        for i in range(3):
            model.K[numpy.ix_([i, i + 1], [i, i + 1])] += v[i] * DENSE[:2, :2]
            model.K[i, i] -= v[i + 4]
        return alias

    assert_acts_as_scipy(assembly, VALUES)


def test_rows_of_a_lil_matrix_can_be_replaced():
    def constrained(v):
        a = assemble(v, "lil_matrix")
        a.rows[0], a.data[0] = [0, 2], [1.0, a.data[1][0]]
        return a

    assert_acts_as_scipy(constrained, VALUES)


def test_updates_of_a_constant_matrix():
    def updates(v):
        a, b, c, d = (constant("csr_matrix") for _ in range(4))
        a.data = v[:7]
        b.data[:] = v[:7]
        c.data *= v[0]
        d.data[[0, 2]] += v[:2]
        parts = [constant("csc_array"), types.SimpleNamespace(K=constant("coo_matrix"))]
        parts[0] += assemble(v, "coo_array")
        parts[1].K *= v[1]
        return [a.tocsc(), b, c, d, parts[0], parts[1].K]

    assert_acts_as_scipy(updates, VALUES)


@pytest.mark.parametrize("kind", ["csr_matrix", "coo_array", "lil_matrix", "dok_array"])
def test_a_branch_on_the_exact_class_goes_the_same_way(kind):
    def f(v):
        a, scipys = assemble(v, kind), getattr(sparse, kind)
        assert type("Made", (), {}).__module__ == __name__ and type(v[0] > 0) is not scipys
        return a.__class__(a).sum() * (1 + (type(a) is scipys) + 2 * (a.__class__ is scipys))

    numpy.testing.assert_allclose(ax.grad(f)(VALUES), 4)


def test_a_dok_matrix_is_read_as_a_dictionary():
    def f(v):
        a = sparse.dok_array((3, 3))
        for k, key in enumerate([(2, 1), (0, 0), (2, 1)]):
            a[key] = a.get(key, 0) + v[k]
        assert list(a.keys()) == [(2, 1), (0, 0)] and a.get((1, 1), None) is None
        return sum(i * x**2 for (i, _), x in a.items()) + list(a.values())[1]

    assert ax.grad(f)(numpy.array([1.0, 5.0, 2.0])).tolist() == [12, 1, 12]


@pytest.mark.parametrize(
    "change", ["a * 2", "-a", "a / v[0]", "a + a.T", "a - 2 * a.T", "a.T", "a.astype('f4')"]
)
def test_a_dok_matrix_keeps_scipys_order(change):
    def f(v):
        a = sparse.dok_array((3, 3))
        a[2, 0], a[0, 0] = 1, 2
        a[2, 1], a[1, 1], a[0, 1] = v
        a = eval(change).todok()
        values = a.values()
        a[2, 2] = 5 * v[0]
        return sum(x * 3**k for k, x in enumerate(values))

    v = numpy.array([3.0, 5.0, 7.0])
    numpy.testing.assert_allclose(ax.value_and_grad(f)(v)[0], f(v), rtol=1e-6)


@pytest.mark.parametrize("library", [numpy, ax])
def test_blocks_in_an_array_of_objects(library):
    def f(v):
        blocks = library.empty((2, 2), object)
        blocks[0, 0], blocks[1, 1] = assemble(v), 2 * assemble(v)
        return sparse.bmat(blocks).sum() + sparse.block_diag(blocks.diagonal()).sum()

    numpy.testing.assert_allclose(ax.grad(f)(VALUES), 6)


def test_saving_writes_the_values(tmp_path):
    def f(v):
        a = assemble(v)
        sparse.save_npz(tmp_path / "a.npz", a)
        scipy.io.mmwrite(tmp_path / "a.mtx", a)
        scipy.io.savemat(tmp_path / "a.mat", {"a": a, "v": v, "history": collections.deque([v, v])})
        return a.sum()

    numpy.testing.assert_allclose(ax.grad(f)(VALUES), 1)
    saved = sparse.load_npz(tmp_path / "a.npz")
    numpy.testing.assert_allclose(saved.toarray(), assemble(VALUES).toarray())


def test_constant_updates_leave_scipys_matrix():
    a = constant("csr_matrix")

    def f(k):
        a.data *= 2
        a.data[0] = 1
        a[0, 1] += 1
        return k * a.sum()

    assert ax.grad(f)(1.0) == 2 * CONSTANT.sum() - 2
    assert type(a) is sparse.csr_matrix and type(a.data) is numpy.ndarray


def test_a_change_after_a_product_does_not_reach_its_gradient():
    def f(x):
        a = constant("csr_array")
        y = a @ x
        a.data[1:] = 5.0
        return (a @ y).sum()

    later = numpy.where(CONSTANT == 0, 0, 5.0)
    later[0, 0] = CONSTANT[0, 0]
    numpy.testing.assert_allclose(ax.grad(f)(VECTOR), (later @ CONSTANT).sum(0))


def test_zeros_keep_their_derivatives():
    def f(v):
        a = assemble(v) - assemble(VALUES)
        a.eliminate_zeros()
        a = sparse.csr_array((a @ sparse.eye(4)).todia().tolil().toarray())
        return sparse.find(a.multiply(DENSE))[2].sum()

    numpy.testing.assert_allclose(ax.grad(f)(VALUES), DENSE[ROWS, COLUMNS])


def eliminated(v):
    a = assemble(v * (v > v.min()), "coo_array")
    a.eliminate_zeros()
    return a


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda v: sparse.csr_array(v[0] * CONSTANT),
        lambda v: (assemble(v) - sparse.triu(assemble(v))).tocsc().copy(),
        eliminated,
    ],
)
def test_a_write_to_data_must_not_fill_zeros_that_scipy_prunes(make):
    def ones(v):
        a = make(v)
        a.data[:] = 1

    def exponentials(v):
        a = make(v)
        a.data = numpy.exp(a.data)

    def shifted(v):
        a = make(v)
        a.data += 1

    def cubes(v):
        a = make(v)
        saved = a.data**3
        a.data[:] = 0
        a.data += saved
        return a

    for write in ones, exponentials, shifted:
        with pytest.raises(TypeError, match="zeros that SciPy would not store"):
            ax.vjp(write, VALUES + 3)
    assert_acts_as_scipy(cubes, VALUES + 3)


@pytest.mark.slow
def test_a_write_to_data_may_fill_zeros_that_scipy_stores():
    def filled(v):
        a = 2 * assemble(0 * v, "coo_matrix").tocsc().T.copy()
        a.data += v[0]
        return a

    assert_acts_as_scipy(filled, VALUES)


def test_attributes_are_scipys():
    want = assemble(VALUES)

    def f(v):
        a = assemble(v)
        assert sparse.issparse(a) and sparse.isspmatrix_csr(a) and isinstance(a, sparse.csr_matrix)
        assert (a.format, a.shape, a.nnz, a.dtype) == ("csr", (4, 4), 7, float)
        assert (repr(a), str(a)) == (repr(want), str(want))
        for ours, scipys in (a.indices, want.indices), (a.tocoo().row, want.tocoo().row):
            numpy.testing.assert_array_equal(ours, scipys, strict=True)
        return a.data @ want.data + ax.stop_gradient(a).sum()

    numpy.testing.assert_allclose(ax.grad(f)(VALUES), want.toarray()[ROWS, COLUMNS])


def energy(v):
    a = sparse.lil_array((4, 4))
    a[0, 1] = v[0]
    a = (a + assemble(v, "csr_array"))[FREE] @ constant("csc_array")
    return ((a @ (constant("dia_array") @ v[:4])) ** 2).sum()


def dense_energy(v):
    a = ax.zeros((4, 4))
    ax.add.at(a, (ROWS, COLUMNS), v)
    a[0, 1] += v[0]
    return ((a[FREE] @ CONSTANT @ CONSTANT @ v[:4]) ** 2).sum()


@pytest.mark.slow
@pytest.mark.parametrize(
    "transform",
    [
        ax.hessian,
        ax.jacfwd,
        lambda f: ax.jit(ax.grad(f)),
        lambda f: ax.grad(ax.jit(f)),
        lambda f: lambda v: ax.vmap(ax.grad(f))(numpy.stack([v, -2 * v])),
        lambda f: ax.grad(lambda v: ax.vmap(f)(ax.stack([v, v**2])).sum()),
        lambda f: ax.grad(f, memory_limit=10**7),
    ],
)
def test_transforms(transform):
    want = transform(dense_energy)(VALUES)
    numpy.testing.assert_allclose(transform(energy)(VALUES), want, atol=1e-10)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::arrayx.FallbackWarning")  # it cannot scatter
def test_on_a_device():
    slopes = ax.grad(energy)(ax.asarray(VALUES, device="pretend"))
    assert str(slopes.device) == "pretend:0"
    numpy.testing.assert_allclose(slopes.to_device("cpu"), ax.grad(dense_energy)(VALUES))


def test_one_transform_for_the_matrix_and_another_for_the_vector():
    def pulled(v):
        return ax.grad(lambda x: VECTOR @ (assemble(v) @ x))(VECTOR).sum()

    numpy.testing.assert_allclose(ax.grad(pulled)(VALUES), VECTOR[ROWS])


@pytest.mark.parametrize("kind", ["csr_matrix", "lil_array"])
def test_a_matrix_outlives_its_transform(kind):
    kept = []
    ax.grad(lambda v: kept.append(assemble(v, kind)) or v.sum())(VALUES + 1)
    (a,), want = kept, assemble(VALUES + 1).toarray()
    numpy.testing.assert_allclose(a @ VECTOR, want @ VECTOR)
    numpy.testing.assert_allclose(want @ scipy.sparse.linalg.spsolve(a.tocsr(), VECTOR), VECTOR)
    numpy.testing.assert_allclose(ax.grad(lambda x: (a @ x).sum())(VECTOR), want.sum(0))
    numpy.testing.assert_allclose((constant("csr_array") + a).toarray(), CONSTANT + want)
    assert type(pickle.loads(pickle.dumps(a))) is getattr(sparse, kind)
    assert scipy.sparse.csgraph.connected_components(a)[0] == 2


@pytest.mark.parametrize(
    "use",
    [
        scipy.sparse.csgraph.shortest_path,
        scipy.sparse.csgraph.laplacian,
        scipy.sparse.csgraph.minimum_spanning_tree,
        pickle.dumps,
    ],
)
def test_what_has_no_twin_is_refused(use):
    with pytest.raises(TypeError, match="would drop the derivative"):
        ax.grad(lambda v: use(assemble(v)).sum())(abs(VALUES) + 1)


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda v: assemble(v) @ v, ValueError),
        (lambda v: assemble(v) + sparse.eye(3), ValueError),
        (lambda v: assemble(v)[4, 0], IndexError),
        (lambda v: sparse.coo_matrix((v, (ROWS, COLUMNS)), shape=(3, 3)), ValueError),
        (lambda v: constant("csr_array") + v[3], NotImplementedError),
    ],
)
def test_bad_input(use, error):
    with pytest.raises(error):
        ax.grad(lambda v: use(v).sum())(VALUES)


@pytest.mark.slow
@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_loop_of_products_keeps_one_copy_of_the_matrix(is_tracked):
    a = sparse.random(1000, 1000, 0.1, "csr", random_state=0) / 50

    def f(x):
        b = a * x[0] if is_tracked else a
        for _ in range(50):
            x = b @ x
        return x.sum()

    tracemalloc.start()
    ax.grad(f)(numpy.ones(1000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * a.data.nbytes
