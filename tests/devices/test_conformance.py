"""The conformance command finds faults that are planted in a backend, and only those."""

import json

import numpy
import pytest

import arrayx as ax
import pretend_device
from arrayx._cli import main
from pretend_device import kernel


def report(capsys, tmp_path, device, *rows):
    path = tmp_path / "report.json"
    status = main(["conformance", "--device", device, "--json", str(path), "--rows", *rows])
    return status, json.loads(path.read_text()), capsys.readouterr().out


def test_each_row_is_reported_by_how_it_ran(capsys, tmp_path):
    status, found, shown = report(capsys, tmp_path, "pretend:1", "exp", "ptp", "square", "cbrt")
    assert status == 0 and found["array_api"] == [] and "[  4/4]" in shown
    assert {name: row["status"] for name, row in found["rows"].items()} == {
        "exp": "native",
        "square": "composite",
        "cbrt": "host fallback",
        "ptp": "host fallback",
    }
    assert [found["rows"][name]["host_share"] for name in ("exp", "ptp")] == [0, 1]


def only_if_contiguous(x):
    return numpy.exp(x if x.flags.c_contiguous else numpy.sort(x, None).reshape(x.shape))


def spoiling_its_input(x):
    result = numpy.exp(x)
    x[...] = 0
    return result


FAULTS = {
    "lowers precision": ("exp", "exp", lambda x: numpy.exp(x) * (1 + 1e-9)),
    "ignores strides": ("exp", "exp", only_if_contiguous),
    "writes to its input": ("exp", "exp", spoiling_its_input),
    "crashes": ("exp", "exp", lambda x: x.missing),
    "loses NaN": ("max", "reduce_max", lambda x, axes: numpy.fmax.reduce(x, axes, keepdims=True)),
    "loses the sign of zero": ("negative", "negative", lambda x: 0 - x),
    "adds integers as floats": ("add", "add", lambda x, y: x + 1.0 * y),
    "stops early": ("add", "add", lambda x, y: (x + y) * (numpy.arange(x.shape[-1]) < 4096)),
    "is wrong only in gradients": ("multiply", "scale", numpy.add),
}


@pytest.mark.parametrize(("row", "name", "compute"), FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_found(capsys, tmp_path, monkeypatch, row, name, compute):
    monkeypatch.setitem(pretend_device.KERNELS, name, kernel(compute))
    ax.backend.register("pretend", pretend_device.PretendBackend)  # forgets the old kernels
    try:
        status, found, shown = report(capsys, tmp_path, "pretend:0", row)
    finally:
        ax.backend.register("pretend", pretend_device.PretendBackend)
    assert status == 1 and found["rows"][row]["status"] == "wrong"
    assert found["rows"][row]["problems"][0] in shown


@pytest.mark.slow
def test_a_generic_backend_on_the_strictest_library(capsys, tmp_path):
    strict = pytest.importorskip("array_api_strict")
    devices = {"strict:0": strict.Device("CPU_DEVICE")}
    ax.backend.register("strict", lambda: ax.backend.ArrayAPIBackend(strict, devices))
    rows = "add", "floor_divide", "sum", "matmul", "getitem", "sort", "linalg.solve"
    status, found, _ = report(capsys, tmp_path, "strict", *rows)
    assert status == 0 and found["summary"]["host fallback"] == 0


@pytest.mark.parametrize(
    "options", [["--device", "pretend:9"], ["--rows", "nothing*"], ["--json", "no/such/folder"]]
)
def test_bad_options_get_one_line(capsys, options):
    assert main(["conformance", *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert options[1] in line
