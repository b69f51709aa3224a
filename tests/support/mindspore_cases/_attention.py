"""What the formulas for attention share."""

import inspect
import types

import numpy

import arrayx as ax


def by_name(operator, formula, **renamed):
    """`formula` of one namespace of the arguments, with floating arrays widened.

    `given` in it has them as they were, and `renamed` maps its words to the operator's.
    """

    def call(*values):
        names = inspect.signature(getattr(ax.mindspore, operator)).parameters
        given = dict(zip(names, values, strict=True))
        given |= {ours: given[theirs] for ours, theirs in renamed.items()}
        return formula(Arguments(given=given, **{name: wide(x) for name, x in given.items()}))

    return call


class Arguments(types.SimpleNamespace):
    def __getattr__(self, name):
        return None  # a twin has it


def wide(x):
    if isinstance(x, list):
        return [*map(wide, x)]
    return x.astype(float) if isinstance(x, numpy.ndarray) and x.dtype.kind in "fV" else x


def single(dtype):
    return numpy.dtype(dtype if dtype == numpy.float64 else "f4")


def to_bnsd(x, layout, size):
    """A view. `size` is that of a head."""
    if "H" in layout:
        x = x.reshape(*x.shape[:-1], -1, size)
    spelled = {"BSH": "bsnd", "SBH": "sbnd", "TH": "snd", "TND": "snd"}.get(layout, layout.lower())
    return numpy.einsum(f"{spelled}->{'bnsd'[-len(spelled) :]}", x)[(None,) * (4 - len(spelled))]


def in_layout(x, layout):
    """From BNSD."""
    (batch, heads, length, size), hidden = x.shape, x.shape[1] * x.shape[3]
    lengths = {"B": batch, "N": heads, "S": length, "T": length, "D": size, "H": hidden}
    out = numpy.zeros([lengths[axis] for axis in layout], x.dtype)
    to_bnsd(out, layout, size)[...] = x
    return out


def in_pattern(mode, i, j, queries, keys, before, after, has_mask):
    """Whether query i sees key j in a sparse mode up to 4."""
    diagonal = i + keys - queries
    return [
        not has_mask or i - before <= j <= i + after,
        True,
        j <= i,
        j <= diagonal,
        diagonal - before <= j <= diagonal + after,
    ][mode]


def triangle(size):
    return numpy.triu(numpy.ones((size, size), "u1"), 1)


def packed(scale):
    """A float32 in the low half of a 64-bit integer."""
    return numpy.array(scale, "f4", ndmin=1).view("u4").astype("i8")


def unpacked(scale):
    return scale.astype("u4").view("f4").astype(float) if scale.dtype.kind in "iu" else scale


def int8(x):
    return numpy.rint(x).clip(-128, 127).astype("i1")
