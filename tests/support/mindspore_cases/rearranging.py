"""Joining, repeating and reordering; triangles and diagonals."""

import numpy

from ._declaring import array, cases, refuses, torch

cases(
    "Concat SequenceConcat",
    "f((x, y)); f([x, y[:, :1], x], -1); f((i,)); f((i[:0], j)); f((mask, mask), 1)",
    pytorch=lambda *args: torch.cat(*args),
)
refuses("Concat", "tensors", "f(()); f((x, v)); f((x, x.T)); f((s, s))")
cases("StackExt", "f((x, y)); f([i, j], -1); f((s, s))", pytorch=lambda *args: torch.stack(*args))
refuses("StackExt", "tensors", "f(()); f((x, v))")
cases(
    "Meshgrid",
    "f((v, x[:, 0])); f((v, x[:, 0], t.ravel()[:4]), 'ij'); f((i[0], j[:, 0], j[1]))",
)
cases("Meshgrid", "f((v, s)); f((v,))", differentiate=False)
refuses("Meshgrid", "inputs", "f((x, v)); f(())")

cases("Tile", "f(x, (2, 1)); f(x, (2,)); f(v, (2, 1, 2)); f(i, (0, 1)); f(s, (2,)); f(i, ())")
refuses("Tile", "dims", "f(x, (-1, 1))")
cases("Repeat", "f(x, (2, 1)); f(v, (2, 1, 2)); f(i, (0, 1))", pytorch=lambda x, k: x.repeat(k))
refuses("Repeat", "repeats", "f(x, (2,))")


def interleaved(x, repeats, dim, output_size):
    return torch.repeat_interleave(x, repeats, dim, output_size=output_size)


def summed_runs(gradient, repeats, dim):
    counts = (
        repeats if repeats.size > 1 else [repeats.item()] * (gradient.shape[dim] // repeats.item())
    )
    runs = numpy.split(gradient, numpy.cumsum(counts)[:-1], dim)
    return numpy.stack([run.sum(dim) for run in runs], dim)


K = array([2, 0, 1], "i8")
cases("RepeatInterleaveInt", "f(x, 2); f(x, 3, -1, 9); f(i, 0, 0); f(s, 2)", pytorch=interleaved)
cases(
    "RepeatInterleaveTensor",
    "f(v, k); f(t, k, -2, 3); f(i, k[:1]); f(x, np.array(2), 0)",
    k=K,
    pytorch=interleaved,
)
refuses("RepeatInterleaveInt", "output_size", "f(x, 2, 0, 5)")
refuses("RepeatInterleaveTensor", "repeats", "f(x, k, 0); f(v, -k)", k=K)
cases("RepeatInterleaveGrad", "f(t, k, 1); f(normal(2, 6), k[:1], -1)", k=K, formula=summed_runs)
refuses("RepeatInterleaveGrad", "repeats", "f(x, k, 0); f(v, k[:1], 0)", k=K)

cases("ReverseV2", "f(t, (0, -2)); f(i, [1]); f(x, ())")
refuses("ReverseV2", "axis", "f(x, (0, -2)); f(x, (2,))")
cases(
    "Roll",
    "f(x, (1,)); f(t, (1, -4), (0, 1)); f(i, (1, 1), (1, -1)); f(x[:0], (1,), (0,)); f(s, 1)",
    pytorch=lambda x, shifts, dims: torch.roll(x, shifts, dims or ()),
)
refuses("Roll", "shifts", "f(x, (1, 1)); f(x, (1,), (0, 1))")

TRIANGLES = "f(x); f(t, 1); f(i, -1); f(mask, 5); f(edges[1:].reshape(3, 2))"
cases("TrilExt", TRIANGLES, pytorch=lambda *args: torch.tril(*args))
cases("Triu", TRIANGLES)
refuses("TrilExt Triu", "input", "f(v)")
cases("DiagExt", "f(v); f(v, -2); f(x, 1); f(i, 5)", pytorch=lambda *args: torch.diag(*args))
