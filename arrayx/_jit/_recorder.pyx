"""The hot path of `jit`: turning calls into the instructions of a trace.

Whatever is unusual, or an error, is declined. It then runs eagerly, and NumPy raises at its line.
"""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_SET_ITEM
from numpy cimport npy_intp

from arrayx_signatures.core._native cimport (
    ADD_TO,
    FILL,
    LARGE,
    Claim,
    Recorder,
    Scalar,
    is_array,
    is_deferred,
    is_exact_numpy,
    ndarray,
    new_array,
    new_view,
    owner,
    root_of,
    settle,
    wrap_scalar,
    wrap_view,
)

import os
import threading
import weakref

import numpy

from arrayx_backends.cpu import multiply_into
from arrayx_grad._tape import has_distinct_elements
from arrayx_signatures.core._native import assemble
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.foreign import reports_special_errors
from arrayx_signatures.core.placement import Placement, may_overlap, strides_like
from arrayx_signatures.core.rows import ax

from .flushing import flush
from .instructions import Instruction, Slot, View
from .support import DTYPES, casts, needs_no_host, reduced_dtype, resolve

cnp.import_array()


class Declined(Exception):
    """The call is to run eagerly."""


include "src/operands.pxi"
include "src/forking.pxi"
include "src/trace.pxi"
include "src/instructions.pxi"
