"""A repeated call on a device runs from its cached plan, and gives what the planner gives."""

import asyncio
import collections
import os
import sys
import warnings
import weakref
from unittest import mock

import numpy
import pytest

import arrayx as ax
from arrayx._conformance import cases, values
from arrayx_backends.cpu import CpuBackend
from arrayx_signatures.core import planning
from arrayx_signatures.core._native import placement_of
from checks import close, each_function
from row_calls import CALLS, same_results

pytestmark = pytest.mark.usefixtures("quiet_fallback")
DEVICE = "host:0"


class Counting(CpuBackend):
    """The CPU's backend, driven as an accelerator's is."""

    task_elements = 0

    def __init__(self, device=DEVICE, **replaced):
        super().__init__(device)
        self.asked, self.replaced = collections.Counter(), replaced

    def kernel(self, device, name, dtype):
        self.asked[name, dtype] += 1
        return self.replaced.get(name) or super().kernel(device, name, dtype)


@pytest.fixture(autouse=True)
def register():
    """Registers a new backend, which has no plans yet, and does so again when it is called."""

    def register(backend):
        ax.backend.register("host", lambda: backend)
        return backend

    register(Counting())
    yield register
    ax.backend.register("host", mock.Mock(side_effect=ImportError("it is only for these tests")))


@pytest.fixture
def planned(monkeypatch):
    counted = mock.Mock(side_effect=planning.run)
    monkeypatch.setattr(planning, "run", counted)
    return counted


def on_device(values, dtype=None):
    return ax.asarray(values, dtype, device=DEVICE)


@each_function(
    "function",
    lambda np, a, i: a + a[::-1],
    lambda np, a, i: 2.5 * a - 1,
    lambda np, a, i: np.exp(a.T).astype("f4"),
    lambda np, a, i: np.where(a > 0.5, a, 0),
    lambda np, a, i: a.sum() + a.mean(0) + a.var(1),
    lambda np, a, i: a.argmax(1),
    lambda np, a, i: np.flip(a.reshape(9)[2:]),
    lambda np, a, i: a @ a[0],
    lambda np, a, i: a[i] + a[i, i] + a[:, i].T,
    lambda np, a, i: np.linalg.slogdet(a).logabsdet,
    lambda np, a, i: np.hypot(a, 3, out=a),
    lambda np, a, i: a.__iadd__(a[1] * 2),
    lambda np, a, i: a.__setitem__(1, a[2]) or a,
)
def test_a_repeated_call_is_not_planned_again(function, planned):
    rng = numpy.random.default_rng(0)
    for repeat in range(3):
        a, i = rng.random((3, 3)), rng.integers(-3, 3, 3)
        ours = on_device(a), on_device(i)
        planned.reset_mock()
        got = function(ax, *ours)
        assert planned.called == (repeat == 0)
        close(got, function(numpy, a, i))
        close(ours[0], a)


def test_a_full_cache_keeps_its_newest_plans(planned):
    for size in range(2, 400):  # three plans for `add` each, which is twice what its cache holds
        a = on_device(numpy.ones(size))
        for repeat in range(2):
            planned.reset_mock()
            close(a + a + a[:1] + 1, numpy.full(size, 4.0))
            assert planned.called == (repeat == 0)


@pytest.mark.parametrize("device", [DEVICE, "pretend:0"])
def test_every_rows_plan_serves_for_other_values(device):
    wrong = []
    for call in CALLS[:: 1 if device == DEVICE else 4]:
        with warnings.catch_warnings(action="ignore"), ax.default_device(device):
            call(*[ax.array(array * 1.03) for array in call.arrays])
            try:
                same_results(call(*map(ax.array, call.arrays)), call.expected())
            except AssertionError:
                wrong.append(call.label)
    assert wrong == []


@pytest.mark.parametrize(
    "row",
    "add remainder reduce_sum prims.where prims.argsort gather matmul svd_factors dft".split(),
)
def test_the_cpus_backend_conforms_through_buffers_and_kernels(row, no_fallback):
    with warnings.catch_warnings(action="ignore"), ax.default_device(DEVICE):
        floats = [case for case in cases.cases_of(row) if case.dtype == "f8"]
        assert sum(values.check(row, case, DEVICE) for case in floats)


@pytest.mark.parametrize("device", [DEVICE, "pretend:0"])
def test_one_plan_serves_every_number(device, planned):
    x = ax.array([1.0, -2.0], "f4", device=device)
    x * 1.5
    planned.reset_mock()
    for number in (3.0, 0.0, -0.0, numpy.inf, numpy.nan, 0.1):
        assert numpy.asarray(x * number).tobytes() == (numpy.float32([1, -2]) * number).tobytes()
    assert not planned.called


def test_numbers_that_change_the_plan_are_told_apart():
    x, whole = on_device([4.0, -1.0], "f2"), on_device([7, -7], "i1")
    for _ in range(2):
        for zero in (0.0, -0.0):
            assert ax.signbit(ax.where(x > 0, zero, x)).tolist() == [numpy.signbit(zero), True]
        assert [(whole // n).tolist() for n in (2, 0, -1)] == [[3, -4], [0, 0], [-7, 7]]
        assert [(whole < n).tolist() for n in (0, 1000)] == [[False, True], [True, True]]
        assert [ax.sum(whole, dtype=kind).dtype for kind in ("f4", int, None)] == ["f4", int, int]


def test_overlap_is_part_of_the_key():
    for target, source in [(4, 0), (1, 0), (0, 1), (0, 0), (1, 0), (5, 4)] * 2:
        want, got = numpy.arange(10.0), on_device(numpy.arange(10.0))
        for x in (want, got):
            x[target : target + 4] += x[source : source + 4]
        close(got, want)


def test_a_plan_checks_indices_and_matrices_each_time():
    x, matrix = on_device([1.0, 2.0]), on_device([[2.0, 0], [0, 4]])
    for _ in range(2):
        assert x[on_device([1])].tolist() == [2]
        x[on_device([0])] = 5.0
        close(ax.linalg.inv(matrix), [[0.5, 0], [0, 0.25]])
        with pytest.raises(IndexError, match="index 2 is out of bounds"):
            x[on_device([2])]
        with pytest.raises(IndexError, match="index -3 is out of bounds"):
            x[on_device([-3])] = 5.0
        with pytest.raises(numpy.linalg.LinAlgError):
            ax.linalg.inv(matrix * 0)
    assert x.tolist() == [5, 2]


def test_a_planned_view_is_of_its_own_operand():
    x = on_device(numpy.zeros((3, 4)))
    for number, row in enumerate(x):
        row.reshape(2, 2).swapaxes(0, 1)[0] = number
        assert not ax.broadcast_to(row, (2, 4)).flags.writeable
    assert x.tolist() == [[n, 0, n, 0] for n in range(3)]


def test_a_planned_write_is_announced():
    def f(w):
        x = on_device([3.0, 3.0])
        product = (w * x).sum()
        x *= 2
        return product

    for _ in range(3):
        assert ax.grad(f)(on_device([1.0, 1.0])).tolist() == [3, 3]


def test_warnings_and_draws_happen_every_time():
    z, ones = on_device([1j]), on_device(numpy.ones(1000))
    for _ in range(3):
        with pytest.warns(RuntimeWarning, match="overflow"):
            ax.maximum(ones.astype("f4"), 1e300)
        with pytest.warns(numpy.exceptions.ComplexWarning):
            z.astype(float)
    assert len({str(ax.nn.dropout(ones).tolist()) for _ in range(3)}) == 3


@each_function(
    "function",
    lambda a: a + 70000.0,
    lambda a: ax.where(a > 0, a, 70000.0),
    lambda a: a.__setitem__(slice(1), 70000.0),
)
def test_a_number_that_overflows_its_dtype_warns_every_time(function):
    for _ in range(3):
        with pytest.warns(RuntimeWarning, match="overflow"):
            function(on_device([1, 2], "f2"))


@pytest.mark.parametrize("lowest", [numpy.int8(-(2**7)), numpy.int64(-(2**63))])
def test_the_lowest_integer_is_an_ordinary_number(lowest):
    for _ in range(3):
        with numpy.errstate(all="raise"):
            assert (on_device([0.0]) + lowest).tolist() == [float(lowest)]


def test_a_plan_keeps_no_operand_or_result_alive():
    x = on_device([1.0, 2.0])
    results = [x.var(), x.var()]
    memories = [weakref.ref(placement_of(each).memory) for each in (x, *results)]
    del x, results
    assert [memory() for memory in memories] == [None] * 3


def test_a_kernel_may_decline_a_call_that_it_took_before(register):
    def square(x, out):
        return NotImplemented if x[0] < 0 else numpy.copyto(out, x * x)

    register(Counting(square=square))
    assert [ax.square(on_device([n, n])).tolist() for n in (2.0, -3.0)] == [[4, 4], [9, 9]]


@pytest.mark.parametrize(
    "fill", [lambda out, value: NotImplemented, lambda out, value: numpy.full(1, value).view("u1")]
)
def test_a_fill_that_declines_or_returns_memory(register, fill):
    backend = register(Counting(fill=fill))
    for number in (7.0, 1.5):
        assert (on_device([number]) + on_device(number)).tolist() == [2 * number]
    assert backend.asked["fill", numpy.dtype(float)] == 1


def test_kernels_may_go_by_the_names_of_the_first_release(register, no_fallback):
    names = {"choose_by": "where", "first_max": "argmax", "first_min": "argmin"}
    names["sorting_order"] = "argsort"

    class Released(Counting):
        def kernel(self, device, name, dtype):
            is_new = name in names.values()
            return None if is_new else super().kernel(device, names.get(name, name), dtype)

    register(Released())
    x = on_device([3, 1, 2])
    results = ax.where(x > 1, x, 0), x.argmax(), x.argmin(), x.argsort()
    assert [result.tolist() for result in results] == [[3, 0, 2], 0, 1, [1, 2, 0]]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows charges for every mapped page")
def test_an_array_may_be_larger_than_the_hosts_memory(register):
    idle = register(Counting())
    idle.allocate = idle.buffer = lambda *description: None
    idle.kernel = lambda *name: lambda *inputs, **parameters: None
    size = 4 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    x = ax.empty((4, size // 16), "f4", device=DEVICE)
    copies = x.copy(), x.T.ravel(), ax.zeros_like(x), x.astype("i4"), ax.vmap(ax.sin)(x)
    slopes = ax.grad(lambda x: x[::-1].sum())(x), ax.jvp(ax.sin, (x,), (x,))[1]
    assert {each.nbytes for each in (*copies, *slopes)} == {size}


@pytest.mark.parametrize("order", "CFAK")
def test_copies_on_a_device_have_numpys_strides(order):
    block = numpy.zeros((2, 3, 1, 4))
    for view in (lambda x: x.T, lambda x: x.transpose(1, 3, 2, 0)[::-2], lambda x: x[:0], abs):
        for shape in (None, (5, 2, 3, 4), (2, 3)):
            want = numpy.zeros_like(view(block), "f4", order, shape=shape)
            got = ax.zeros_like(view(on_device(block)), "f4", order, shape=shape)
            assert (got.shape, got.strides) == (want.shape, want.strides)


@each_function(
    "read",
    lambda x: x.tolist(),
    lambda x: (x.sum() * 2).item(),
    lambda x: x.tobytes(),
    lambda x: x.astype(str).tolist(),
    lambda x: x.byteswap().tolist(),
    lambda x: x.dumps(),
)
def test_what_goes_through_the_host_waits_for_deferred_writes(read):
    def f(x):
        x += 1
        return read(x)

    assert ax.jit(f)(on_device([1.0, 2.0])) == f(numpy.array([1.0, 2.0]))


@pytest.mark.torch
def test_results_from_pytorchs_inference_mode_can_be_written():
    import torch

    x = ax.ones((2, 2), device="torch:cpu")
    with torch.inference_mode():
        results = x + 1, ax.sort(x) * 2, ax.cumsum(x, 0)
    for result in results:
        result[0] += 1
    assert [result[0, 0] for result in results] == [3, 3, 2]


def test_a_task_keeps_the_default_device_that_it_was_made_under():
    async def create():
        return ax.zeros(1).device, ax.add(1, [2]).device

    async def main():
        with ax.default_device(DEVICE):
            task = asyncio.create_task(create())
        return await task, await create()

    assert asyncio.run(main()) == ((DEVICE, DEVICE), ("cpu", "cpu"))
