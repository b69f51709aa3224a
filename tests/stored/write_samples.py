"""Writes samples of each stored format into a new folder beside this file, named for the release.

A folder is written once and never changed, since it stands for the files that users have kept.
"""

import collections
import dataclasses
import pickle
import sys
from pathlib import Path

import ml_dtypes
import numpy

import arrayx as ax

sys.path.append(str(Path(__file__).parents[1] / "support"))
from pretend_device import PretendBackend

DTYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
complex64 complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz
float8_e8m0fnu""".split()
Point = collections.namedtuple("Point", "x y")


@ax.tree.register_dataclass
@dataclasses.dataclass
class Layer:
    weight: object
    bias: object


def arrays():
    grid = ax.arange(6.0).reshape(2, 3)
    return {
        "matrix": grid,
        "fortran": grid.T,
        "strided": grid[::-1, ::2],
        "permuted": ax.arange(12, dtype="int16").reshape(2, 3, 2).transpose(1, 0, 2),
        "zero_d": ax.asarray(2.0) + 0.5,
        "empty": ax.zeros((0, 3), "float32"),
        "complex": ax.array([1 + 2j], "complex64"),
        "big_endian": ax.array([1, 256], ">u2"),
        "text": ax.array(["a", "bé"]),
        "dates": ax.array(["2020-02-29"], "datetime64[D]"),
        "records": ax.array([(1, 0.5)], [("id", "i4"), ("mass", "f8")]),
        "on_a_device": ax.arange(3, dtype="float32", device="pretend:0")[::-1],
    }


def advanced(generator):
    generator.random(3)
    return generator


def training_state():
    params = {"w": ax.array([1.0, 2.0])}
    optimizer = ax.optim.adam(0.5, betas=(0.5, 0.75), eps=0)
    return optimizer.update(params, {"w": ax.array([2.0, -4.0])}, optimizer.init(params))


def objects():
    return {
        "arrays": arrays(),
        "bfloat16": ax.array([1.5, -2], ax.bfloat16),
        "sums": [ax.arange(4.0).sum(), ax.arange(4.0, device="pretend:0").sum()],
        "generator": advanced(ax.random.default_rng(7)),
        "random_state": advanced(ax.random.RandomState(7)),
        "functions": [
            *(ax.add, ax.sum, ax.ndarray.sum, ax.linalg.solve, ax.strings.str_len, ax.topk),
            *(ax.grad, ax.jit, ax.nn.relu, ax.special.erf, ax.optim.adam, ax.tree.map),
            *(ax.array_api.abs, ax.random.default_rng, ax.ndarray),
        ],
        "top": ax.topk(ax.array([3.0, 5.0, 4.0]), 2),
        "polynomial": ax.polynomial.Polynomial([1, 2]),
        "training": training_state(),
    }


def checkpoint():
    return {
        "python": [None, True, -(2**70), "é", 0.1, float("-inf"), 1 - 2j, (), [], {}],
        "keys": {1: "int", (2, "b"): "tuple", None: "none", 0.5: "float"},
        "dtypes": {
            name: ax.array([1, 4], getattr(ml_dtypes, name, None) or name) for name in DTYPES
        },
        "scalars": (numpy.float32(1.5), numpy.complex128(1 + 2j), ax.array(3)),
        "arrays": {name: x for name, x in arrays().items() if x.dtype.kind in "iufc"},
        "clash": {"a.b": ax.array([1]), "a": {"b": ax.array([2])}},
        "classes": [Point(1, 2), Layer(ax.array([1.0]), None), collections.OrderedDict(z=1, a=2)],
        "training": training_state(),
    }


if __name__ == "__main__":
    ax.backend.register("pretend", PretendBackend)
    folder = Path(__file__).with_name(ax.__version__)
    folder.mkdir()
    ax.save(folder / "matrix.npy", arrays()["matrix"])
    on_the_cpu = {name: x.to_device("cpu") for name, x in arrays().items()}
    ax.savez(folder / "plain.npz", **on_the_cpu)
    ax.savez_compressed(folder / "compressed.npz", **on_the_cpu)
    for protocol in (2, 5):
        (folder / f"protocol{protocol}.pickle").write_bytes(pickle.dumps(objects(), protocol))
    ax.tree.save(folder / "checkpoint.safetensors", checkpoint())
