"""NumPy's PCG64 on the GPU, where each thread jumps ahead to its own places in the stream.

A step is `state = MULTIPLIER * state + increment`, modulo 2**128. After n steps the state has moved
by the first step's move times `1 + MULTIPLIER + ... + MULTIPLIER**(n - 1)`. That series does not
depend on the seed, so a thread builds it from constants, with one product for each bit of n. After
that, it takes as many steps at once as there are threads, so that neighbours write side by side.
"""

from __future__ import annotations

import functools
import math
import string
from typing import Any

import cupy
import numpy

MULTIPLIER, MODULUS = 0x2360ED051FC65DA44385DF649FCCF645, 1 << 128
THREADS, THREAD_BITS = 256, 19
"""In a block, and the log of the most in a launch, which is twice what an H100 holds at once."""
NUMBERS_PER_THREAD = 8
"""At least, so that the first jump is not most of the work."""

_SOURCE = string.Template("""
typedef unsigned long long u64;
struct u128 { u64 high, low; };

static __device__ u128 multiply_add(u128 a, u128 b, u128 c) {
    const u64 low = a.low * b.low + c.low;
    const u64 high = __umul64hi(a.low, b.low) + a.low * b.high + a.high * b.low + c.high;
    return {high + (low < c.low), low};
}

extern "C" __global__ void pcg64(
    $element* out, u64 count, u64 threads, u64 threshold,
    u64 first_high, u64 first_low, u64 move_high, u64 move_low,
    u64 times_high, u64 times_low, u64 plus_high, u64 plus_low
) {
    const unsigned n = blockIdx.x * blockDim.x + threadIdx.x;
    u128 series = {0, 0};
$jumps
    u128 state = multiply_add(series, {move_high, move_low}, {first_high, first_low});
    for (u64 k = n; k < count; k += threads) {
        const u64 folded = state.high ^ state.low, turn = state.high >> 58;
        const u64 fraction = (folded >> turn | folded << (-turn & 63)) >> 11;
        out[k] = $value;
        state = multiply_add(state, {times_high, times_low}, {plus_high, plus_low});
    }
}
""")


@functools.lru_cache(maxsize=256)
def _jump(steps: int) -> tuple[int, int]:
    """`steps` steps multiply the state by the first, and add the second times the increment."""
    power = pow(MULTIPLIER, steps, (MULTIPLIER - 1) * MODULUS)
    return power % MODULUS, (power - 1) // (MULTIPLIER - 1)


def _words(*numbers: int) -> list[int]:
    return [word for number in numbers for word in divmod(number % MODULUS, 1 << 64)]


@functools.cache
def _kernel(is_mask: bool) -> Any:
    line = "    if (n >> %d & 1) series = multiply_add(series, {%#xull, %#xull}, {%#xull, %#xull});"
    source = _SOURCE.substitute(
        jumps="\n".join(line % (bit, *_words(*_jump(1 << bit))) for bit in range(THREAD_BITS)),
        element="bool" if is_mask else "double",
        value="fraction >= threshold" if is_mask else "fraction / 9007199254740992.0",
    )
    return cupy.RawKernel(source, "pcg64")


def pcg64(*, out: Any, state: int, increment: int, threshold: float | None) -> None:
    blocks = min(math.ceil(out.size / (THREADS * NUMBERS_PER_THREAD)), 2**THREAD_BITS // THREADS)
    times, series = _jump(blocks * THREADS)
    first = MULTIPLIER * state + increment  # a number comes from the state after its step
    move = (MULTIPLIER - 1) * first + increment
    # A double is a 53-bit fraction, so a mask needs only integers.
    numbers = [out.size, blocks * THREADS, math.ceil((threshold or 0) * 2**53)]
    numbers += _words(first, move, times, series * increment)
    _kernel(threshold is not None)((blocks,), (THREADS,), (out, *map(numpy.uint64, numbers)))
