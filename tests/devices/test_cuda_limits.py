"""Where CuPy's own source would crash, give a wrong answer or waste memory."""

import re
import tomllib

import numpy
import pytest

import arrayx as ax
from arrayx_backends import cuda
from arrayx_signatures.core.placement import Placement
from checks import close
from folders import ROOT
from meters import meter_for

on_cuda = pytest.mark.cuda


@pytest.fixture
def control():
    return (meter_for("cuda") or pytest.skip("it needs the simulator")).control


def test_a_block_may_be_larger_than_the_hosts_memory():
    assert Placement("pretend:0", None, 1 << 40).phantom.size == 1 << 40


@pytest.mark.parametrize("version", [12, 13])
def test_the_extras_bring_a_recent_cupy_and_its_libraries(version):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    assert extras[f"cuda{version}"] == [f"cupy-cuda{version}x[ctk]>=14.2"]


@on_cuda
@pytest.mark.parametrize("version", ["13.6.0", "14.0.1", "14.1.1"])
def test_an_old_cupy_is_refused(version, monkeypatch):
    monkeypatch.setattr("cupy.__version__", version)
    with pytest.raises(ImportError, match=f"CuPy 14.2 or later .* {re.escape(version)}"):
        cuda.load()


@on_cuda
def test_a_missing_compiler_is_reported_on_loading(control, monkeypatch):
    monkeypatch.setitem(control.settings, "nvrtc", None)
    with pytest.raises(ImportError, match=r"NVRTC.*arrayx\[cuda12\]"):
        cuda.load()


@on_cuda
@pytest.mark.parametrize("dtype", "fd")
def test_rfft_of_a_view_at_an_odd_offset(dtype, no_fallback):
    host = numpy.random.default_rng(0).normal(size=(3, 7)).astype(dtype)
    x = ax.asarray(host, device="cuda")
    for index in (0, 1, 2, slice(1, None), (0, slice(1, None))):
        close(ax.fft.rfft(x[index]), numpy.fft.rfft(host[index]), atol=1e-5)


@on_cuda
def test_a_view_of_adopted_memory_may_be_misaligned(quiet_fallback):
    import cupy

    floats = ax.asarray(cupy.arange(5, dtype="f")[1:])
    assert (floats.view("F") * 2).tolist() == [2 + 4j, 6 + 8j]


@on_cuda
@pytest.mark.parametrize("stack", [(), (2,)])
def test_a_failure_of_cusolver_may_leave_finite_numbers(stack, no_fallback):
    regular = ax.broadcast_to(ax.eye(2, device="cuda"), (*stack, 2, 2)).copy()
    for function, message in (
        (ax.linalg.cholesky, "not positive definite"),
        (ax.linalg.inv, "Singular"),
        (lambda a: ax.linalg.solve(a, regular), "Singular"),
    ):
        for _ in ("planned", "repeated"):
            with pytest.raises(numpy.linalg.LinAlgError, match=message):
                function(ax.ones_like(regular))
            close(function(regular), regular)
    assert not ax.linalg.det(ax.ones_like(regular)).any()


@on_cuda
@pytest.mark.parametrize("name", ["svd", "svdvals", "eigh", "eigvalsh", "eig"])
def test_a_solver_that_does_not_converge_raises(name, control, monkeypatch):
    solver = {"svdvals": "svd"}.get(name, name)
    works = getattr(numpy.linalg, solver)

    def fails_on_twos(a, *options):
        if (a == 2).any():
            raise numpy.linalg.LinAlgError
        return works(a, *options)

    twos = ax.full((2, 2), 2.0, device="cuda")
    function = getattr(ax.linalg, name)
    function(twos + 1)
    monkeypatch.setattr(numpy.linalg, solver, fails_on_twos)  # the simulator's solver
    with pytest.raises(numpy.linalg.LinAlgError, match="did not converge"):
        function(twos)


@on_cuda
def test_eig_goes_through_the_host_with_an_old_cusolver(control, monkeypatch, quiet_fallback):
    monkeypatch.setitem(control.settings, "cusolver", 11600)
    values, _ = ax.linalg.eig(ax.asarray([[2.0, 1], [0, 3]], device="cuda"))
    assert values.device == "cuda:0" and values.tolist() == [2, 3]


@on_cuda
def test_the_minimum_of_a_contiguous_array(no_fallback):
    x = ax.arange(6.0, device="cuda").reshape(2, 3)
    assert (x.min(), x.min(0).tolist(), x.T.min(0).tolist()) == (0, [0, 1, 2], [0, 3])


@on_cuda
def test_float16_is_summed_and_multiplied_in_float32(no_fallback):
    ones = ax.ones((2, 4096), "e", device="cuda")
    assert (ones.sum(), ones.sum(1).tolist(), ones.sum(1).dtype) == (8192, [4096, 4096], "e")
    assert ax.asarray([512, 512, 1 / 512], "e", device="cuda").prod() == 512


@on_cuda
@pytest.mark.parametrize(
    "statement",
    [
        *("x += y", "x *= 2", "x *= x", "x -= y[0]", "x[1:] += y[1:]", "x[:, ::2] *= y[:, 1::2]"),
        *("x.T[...] += y.T", "x[::-1] -= y", "x[0] += x[1]", "np.exp2(x[:, 1], out=x[:, 1])"),
        "np.maximum(y, x[...], out=x)",
    ],
)
def test_an_operation_in_place_makes_no_copy(statement, control, no_fallback):
    ours, theirs = (
        {"np": np, "x": np.arange(12.0, **at).reshape(3, 4), "y": np.full((3, 4), 0.5, **at)}
        for np, at in ((ax, {"device": "cuda"}), (numpy, {}))
    )
    for _ in ("planned", "repeated"):
        control.reset()
        exec(statement, ours)
        counts = control.counters()
        assert (counts["launches"], counts["device_copies"], counts["allocations"]) == (1, 0, 0)
        exec(statement, theirs)
        close(ours["x"], theirs["x"])


@on_cuda
@pytest.mark.parametrize(
    "statement", ["x[1:] += x[:-1]", "x += x.T", "x += x[0]", "x[::-1] *= x", "x[:, 0] -= x[:, 1]"]
)
def test_an_operand_that_overlaps_the_target_is_read_first(statement, no_fallback):
    ours, theirs = ax.arange(9.0, device="cuda").reshape(3, 3), numpy.arange(9.0).reshape(3, 3)
    for x in (ours, theirs, ours, theirs):
        exec(statement, {"x": x})
    close(ours, theirs)


@on_cuda
def test_a_result_that_cupy_allocates_is_allocated_once(control, no_fallback):
    x = ax.ones(1 << 18, "f", device="cuda")
    meter = meter_for("cuda")
    mask = x > 0
    for function in (ax.cumsum, ax.sort, lambda x: ax.where(mask, x, 0)):
        with meter.memory_limited_to(meter.read().live_bytes + x.nbytes * 3 // 2):
            assert function(x)[0] == 1
            control.reset()
            result = function(x)
            assert (control.counters()["allocations"], result[0]) == (1, 1)
            del result
