"""The files in stored/, which each release wrote once, open with the values that went into them."""

import collections
import dataclasses
import pickle
import pickletools
import re
from datetime import date

import numpy
import pytest

import arrayx as ax
from folders import TESTS

RELEASES = sorted(TESTS.glob("stored/[0-9]*"))

NUMBERS = {
    "matrix": ("float64", (2, 3), [[0, 1, 2], [3, 4, 5]]),
    "fortran": ("float64", (3, 2), [[0, 3], [1, 4], [2, 5]]),
    "strided": ("float64", (2, 2), [[3, 5], [0, 2]]),
    "permuted": ("int16", (3, 2, 2), [[[0, 1], [6, 7]], [[2, 3], [8, 9]], [[4, 5], [10, 11]]]),
    "zero_d": ("float64", (), 2.5),
    "empty": ("float32", (0, 3), []),
    "complex": ("complex64", (1,), [1 + 2j]),
    "big_endian": ("uint16", (2,), [1, 256]),
    "on_a_device": ("float32", (3,), [2, 1, 0]),
}
ARRAYS = NUMBERS | {
    "text": ("str64", (2,), ["a", "bé"]),
    "dates": ("datetime64[D]", (1,), [date(2020, 2, 29)]),
    "records": ("void96", (1,), [(1, 0.5)]),
}
DTYPES = """int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
complex64 complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz
float8_e8m0fnu""".split()


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def folder(request):
    return request.param


@pytest.fixture(params=[2, 5])
def pickled(request, folder):
    return (folder / f"protocol{request.param}.pickle").read_bytes()


def contents(x):
    assert type(x) is ax.ndarray and x.device == "cpu" and x.flags.writeable
    return x.dtype.name, x.shape, x.tolist()


def each(arrays):
    return {name: contents(x) for name, x in arrays.items()}


def check_training_resumes(params, state):
    assert params["w"].tolist() == [0.5, 2.5]
    assert ax.tree.map(lambda x: numpy.asarray(x).tolist(), state) == {
        "step": 1,
        "exp_avg": {"w": [1, -2]},
        "exp_avg_sq": {"w": [1, 4]},
    }
    # Under a constant gradient, each step of Adam is as long as the rate.
    optimizer = ax.optim.adam(0.5, betas=(0.5, 0.75), eps=0)
    params, state = optimizer.update(params, {"w": ax.array([2.0, -4.0])}, state)
    assert params["w"].tolist() == pytest.approx([0, 3]) and state["step"] == 2


def test_the_first_release_is_there():
    assert RELEASES[0].name == "0.1.0"


def test_npy(folder):
    assert contents(ax.load(folder / "matrix.npy")) == ARRAYS["matrix"]
    assert numpy.load(folder / "matrix.npy").tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("name", ["plain.npz", "compressed.npz"])
def test_npz(folder, name):
    with ax.load(folder / name) as ours, numpy.load(folder / name) as numpys:
        assert each(ours) == each({key: ax.array(numpys[key]) for key in numpys}) == ARRAYS


def test_pickled_arrays(pickled):
    loaded = pickle.loads(pickled)
    assert each(loaded["arrays"]) == ARRAYS and loaded["arrays"]["fortran"].flags.f_contiguous
    assert contents(loaded["bfloat16"]) == ("bfloat16", (2,), [1.5, -2])
    on_the_cpu, on_a_device = loaded["sums"]
    assert (type(on_the_cpu), on_the_cpu) == (numpy.float64, 6)
    assert contents(on_a_device) == ("float64", (), 6)


def test_pickled_arrays_load_on_the_default_device(pickled, quiet_fallback):
    with ax.default_device("pretend:1"):
        arrays = pickle.loads(pickled)["arrays"]
    found = {name: (arrays[name].device, arrays[name].tolist()) for name in ("permuted", "text")}
    assert found == {"permuted": ("pretend:1", ARRAYS["permuted"][2]), "text": ("cpu", ["a", "bé"])}


def test_pickled_generators_go_on_with_their_streams(pickled):
    loaded = pickle.loads(pickled)
    # The fourth draws of NumPy's streams for the seed 7.
    assert contents(loaded["generator"].random(1))[2] == [0.22520718999059186]
    assert contents(loaded["random_state"].random(1))[2] == [0.7234651778309412]


def test_pickled_functions_and_results(pickled):
    loaded = pickle.loads(pickled)
    names = """add sum ndarray.sum linalg.solve strings.str_len topk grad jit nn.relu special.erf
    optim.adam tree.map array_api.abs random.default_rng ndarray""".split()
    for function, name in zip(loaded["functions"], names, strict=True):
        assert function is eval(f"ax.{name}")
    assert (loaded["top"].values.tolist(), loaded["top"].indices.tolist()) == ([5, 4], [1, 2])
    assert loaded["polynomial"](3) == 7
    check_training_resumes(*loaded["training"])


def test_pickles_name_no_private_module(pickled):
    texts = [text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)]
    modules = {text.split()[0] for text in texts if text.startswith("arrayx")}
    assert "arrayx" in modules
    assert [name for name in modules if not re.fullmatch(r"arrayx(\.[a-z]\w*)*", name)] == []


def test_permuted_axes_are_pickled_in_a_form_that_every_numpy_reads():
    x = ax.arange(24).reshape(2, 3, 4).transpose(1, 2, 0)
    data = pickle.dumps(x, 5)
    assert "K" not in [
        text for _, text, _ in pickletools.genops(data)
    ]  # NumPy 2.1 lacks that order
    loaded = pickle.loads(data)
    assert (loaded.tolist(), loaded.strides) == (x.tolist(), x.strides)


def test_checkpoint(folder):
    tree = ax.tree.load(folder / "checkpoint.safetensors")
    python = [None, True, -(2**70), "é", 0.1, float("-inf"), 1 - 2j, (), [], {}]
    assert [(type(x), x) for x in tree["python"]] == [(type(x), x) for x in python]
    assert tree["keys"] == {1: "int", (2, "b"): "tuple", None: "none", 0.5: "float"}
    assert each(tree["dtypes"]) == {
        "bool": ("bool", (2,), [True, True]),
        **{name: (name, (2,), [1, 4]) for name in DTYPES},
    }
    kinds = [(numpy.float32, 1.5), (numpy.complex128, 1 + 2j), (ax.ndarray, 3)]
    assert [(type(x), x.item()) for x in tree["scalars"]] == kinds
    assert each(tree["arrays"]) == NUMBERS
    assert (tree["clash"]["a.b"].tolist(), tree["clash"]["a"]["b"].tolist()) == ([1], [2])
    point, (weight, bias), ordered = tree["classes"]
    assert (point, weight.tolist(), bias) == ({"x": 1, "y": 2}, [1], None)
    assert list(ordered.items()) == [("z", 1), ("a", 2)]
    check_training_resumes(*tree["training"])


def test_checkpoint_with_classes(folder):
    Point = collections.namedtuple("Point", "x y")
    Layer = ax.tree.register_dataclass(dataclasses.make_dataclass("Layer", ["weight", "bias"]))
    like = dict.fromkeys("python keys dtypes scalars arrays clash training".split())
    like["classes"] = [Point(0, 0), Layer(ax.zeros(1), None), None]
    point, layer, _ = ax.tree.load(folder / "checkpoint.safetensors", like)["classes"]
    assert (type(point), point.y, type(layer), layer.weight.tolist()) == (Point, 2, Layer, [1])
