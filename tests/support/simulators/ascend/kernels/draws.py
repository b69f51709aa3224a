"""The random operators. They repeat only for the very same seed, offset and size."""

import numpy as np

from ..dtypes import CATEGORY, FLOATING
from ..status import require
from .rules import kernel


def _fractions(target, seed, offset):
    require(offset % 4 == 0, "the offset must be a multiple of 4")
    bits = np.random.Philox([seed % 2**64, offset % 2**64, target.size])
    return lambda: np.random.Generator(bits).random(target.shape, np.float32)


@kernel("InplaceBernoulli")
def bernoulli(target, chance, seed, offset):
    require(CATEGORY[chance.dtype] == FLOATING, "prob must be floating")
    require(0 <= chance <= 1, "prob must be from 0 to 1")
    draw = _fractions(target, seed, offset)
    return lambda: draw() >= np.float32(1 - chance)


@kernel("InplaceUniform")
def uniform(target, low, high, seed, offset):
    require(low <= high, "from must not exceed to")
    draw = _fractions(target, seed, offset)
    return lambda: np.float32(low) + draw() * np.float32(high - low)  # whatever the target's dtype
