"""Which rows have a shortcut on the CPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core._native import ndarray, set_assignment_shortcut
from arrayx_signatures.core.rows import Family
from arrayx_signatures.table import ops, transcendental

from . import _kernels, batches, threads

# Time per element against an addition's, which decides how soon threads pay.
TRANSCENDENTAL_COST = 8
COSTS = {
    **dict.fromkeys(("divide", "reciprocal", "sqrt"), 2),
    **dict.fromkeys(
        (
            "power",
            "float_power",
            "hypot",
            "cbrt",
            "remainder",
            "fmod",
            "floor_divide",
            "gcd",
            "lcm",
        ),
        TRANSCENDENTAL_COST,
    ),
}

SHORTCUTS: dict[str, Callable[..., Any]] = {
    "all": _kernels.all_true,
    "amax": _kernels.largest,
    "amin": _kernels.smallest,
    "any": _kernels.any_true,
    "argmax": _kernels.argmax,
    "argmin": _kernels.argmin,
    "argsort": batches.argsort,
    "array": _kernels.array,
    "asarray": _kernels.asarray,
    "ascontiguousarray": _kernels.ascontiguousarray,
    "astype": _kernels.astype,
    "clip": _kernels.clip,
    "column_stack": _kernels.column_stack,
    "concatenate": _kernels.concatenate,
    "copy": _kernels.copy,
    "copyto": _kernels.copyto,
    "cross": _kernels.cross,
    "cumsum": batches.cumsum,
    "diff": _kernels.diff,
    "dot": _kernels.dot,
    "empty": _kernels.empty,
    "empty_like": _kernels.empty_like,
    "eye": _kernels.eye,
    "fft.fft": batches.fourier(numpy.fft.fft),
    "fft.ifft": batches.fourier(numpy.fft.ifft),
    "fft.irfft": batches.fourier(numpy.fft.irfft),
    "fft.rfft": batches.fourier(numpy.fft.rfft),
    "full": _kernels.full,
    "getitem": _kernels.getitem,
    "hstack": _kernels.hstack,
    "linalg.cholesky": _kernels.cholesky,
    "linalg.inv": _kernels.inv,
    "linalg.norm": _kernels.norm,
    "linalg.solve": _kernels.solve,
    "max": _kernels.largest,
    "mean": _kernels.mean,
    "min": _kernels.smallest,
    "ndarray.astype": _kernels.astype,
    "ndarray.clip": _kernels.clip,
    "ndarray.copy": _kernels.copy_in_c_order,
    "ndarray.fill": _kernels.fill,
    "ndarray.flatten": _kernels.flatten,
    "ones": _kernels.ones,
    "ones_like": _kernels.ones_like,
    "outer": _kernels.outer,
    "prod": _kernels.product,
    "roll": _kernels.roll,
    "searchsorted": batches.searchsorted,
    "setitem": _kernels.setitem,
    "sort": batches.sort,
    "stack": _kernels.stack,
    "std": _kernels.std,
    "sum": _kernels.total,
    "take": _kernels.take,
    "var": _kernels.var,
    "vstack": _kernels.vstack,
    "where": _kernels.where,
    "zeros": _kernels.zeros,
    "zeros_like": _kernels.zeros_like,
}


def install() -> None:
    threads.start()
    for name, op in ops.items():
        if op.row.family is Family.ELEMENTWISE and op.reference.nout == 1:
            is_transcendental = op.row.declaration.__module__ == transcendental.__name__
            cost = TRANSCENDENTAL_COST if is_transcendental else COSTS.get(name, 1)
            op.set_shortcut(_kernels.Elementwise(op.reference, cost))
    ops["matmul"].set_shortcut(_kernels.Matmul(batches.matmul))
    set_assignment_shortcut(_kernels.Assignment())
    for name, shortcut in SHORTCUTS.items():
        ops[name].set_shortcut(shortcut)
        if ops[name].row.method:
            getattr(ndarray, name).set_shortcut(shortcut)
