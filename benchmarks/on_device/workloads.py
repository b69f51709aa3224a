"""What is timed. Most operands are larger than a GPU's cache."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from . import lora
from .libraries import Absent, CuPy

SIMULATED_LENGTH = 16
BOTH = ("float32", "bfloat16")


class Workload(NamedTuple):
    """`setup(library)` makes the operands, and gives the function that is timed."""

    setup: Callable[[Any], Callable[[], Any]]
    dtype: str


WORKLOADS: dict[str, Workload] = {}


def _operands(library, shapes, dtype):
    for seed, shape in enumerate(shapes):
        if library.is_simulated:
            shape = tuple(min(length, SIMULATED_LENGTH) for length in shape)
        # Repeating a prime number of draws is quick. Their mean keeps sums away from zero.
        draws = numpy.random.default_rng(seed).normal(0.25, 1, 100_003).astype(dtype)
        yield library.upload(numpy.resize(draws, shape))


def array_program(name, function, *shapes, dtypes=("float32",), fuses=False):
    """`function(xp, *operands)`. With `fuses`, it has several elementwise steps for `cupy.fuse`."""

    def setup(dtype, library):
        if isinstance(library, CuPy) and library.is_compiled and not (fuses and dtype == "float32"):
            raise Absent("it is only for elementwise chains in float32")
        xp = library.xp
        run = library.compiled(lambda *operands: function(xp, *operands))
        return functools.partial(run, *_operands(library, shapes, dtype))

    for dtype in dtypes:
        WORKLOADS[f"{name}, {dtype}"] = Workload(functools.partial(setup, dtype), dtype)


def layer(name, *shapes, dtypes=BOTH):
    """A layer of the libraries', forward and backward."""

    def setup(dtype, library):
        if isinstance(library, CuPy):
            raise Absent("CuPy has no gradients")
        function, cotangent = getattr(library, name), shapes[0]
        if name == "cross_entropy":
            [scores] = _operands(library, shapes, dtype)
            labels = library.upload(numpy.arange(len(scores)) * 7 % scores.shape[1])
            function, cotangent = functools.partial(function, labels=labels), ()
        run = library.with_backward(function)
        operands = list(_operands(library, [cotangent, *shapes], dtype))
        return lambda: run(*operands)[0]

    for dtype in dtypes:
        title = f"{name} and its gradient, {'x'.join(map(str, shapes[0]))}, {dtype}"
        WORKLOADS[title] = Workload(functools.partial(setup, dtype), dtype)


def _chain(xp, a, b):
    return xp.tanh(a * b + a) * xp.exp(-(b * b)) + a


def _softmax(xp, x):
    weights = xp.exp(x - xp.amax(x, axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


for _dtype in BOTH:
    WORKLOADS[f"LoRA step, {_dtype}"] = Workload(functools.partial(lora.setup, _dtype), _dtype)

LONG, SQUARE = (2**25,), (4096, 4096)
array_program("a + b, 64", lambda xp, a, b: a + b, (64,), (64,))
array_program("a + b, 32M", lambda xp, a, b: a + b, LONG, LONG, dtypes=BOTH)
array_program("8 elementwise steps, 32M", _chain, LONG, LONG, dtypes=BOTH, fuses=True)
array_program("sum(), 32M", lambda xp, x: x.sum(), LONG)
array_program("sum(0), 4096x32768", lambda xp, x: x.sum(axis=0), (4096, 32768))
array_program("sum(1), 2Mx16", lambda xp, x: x.sum(axis=1), (2**21, 16))
array_program(
    "mean((0, 2, 3)), 256x64x56x56", lambda xp, x: x.mean(axis=(0, 2, 3)), (256, 64, 56, 56)
)
array_program("softmax by hand, 8192x4096", _softmax, (8192, 4096))
array_program("a @ b, 4096x4096", lambda xp, a, b: a @ b, SQUARE, SQUARE, dtypes=BOTH)
array_program(
    "a @ b, 64x512x512", lambda xp, a, b: a @ b, *[(64, 512, 512)] * 2, dtypes=["float16"]
)
layer("softmax", (8192, 4096), dtypes=BOTH[:1])
layer("layer_norm", (32768, 1024), (1024,), (1024,), dtypes=BOTH[:1])
layer("rms_norm", (8192, 4096), (4096,), dtypes=BOTH[1:])
layer("gelu", (8192, 4096), dtypes=BOTH[1:])
layer("cross_entropy", (2048, 32000), dtypes=BOTH[:1])
layer("attention", *[(8, 1024, 12, 64)] * 3)
