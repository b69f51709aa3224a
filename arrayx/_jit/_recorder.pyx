"""The hot path of `jit`: turning calls into the instructions of a trace.

Whatever is unusual, or an error, is declined. It then runs eagerly, and NumPy raises at its line.
"""

cimport cython
cimport numpy as cnp
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from cpython.contextvars cimport get_value
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy
from numpy cimport npy_intp

from arrayx_signatures.core._native cimport (
    ADD_TO,
    FILL,
    LARGE,
    PRIVATE,
    Claim,
    Recorder,
    Scalar,
    descends,
    first_claim,
    is_array,
    is_deferred,
    is_exact_numpy,
    is_private,
    may_change_unseen,
    ndarray,
    new_array,
    new_view,
    owner,
    materialize,
    wrap_memory,
    wrap_view,
)

import _signal  # `signal` converts handlers to enums, which costs more than a short plan
import contextlib
import os
import threading
import weakref

import numpy

from arrayx_backends.cpu import multiply_into
from arrayx_signatures.core._native import eagerly, new_owner
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.interop.foreign import reports_special_errors
from arrayx_signatures.core.layout import has_distinct_elements, strides_like
from arrayx_signatures.core.placement import Placement, may_overlap
from arrayx_signatures.core.rows import Family, ax

from .errstate import ERROR_STATE, error_modes
from .expressions import CHEAP_EXPONENTS
from .flushing import END, run_trace
from .instructions import View
from .support import DTYPES, casts, is_deferrable, is_half, needs_no_host, reduced_dtype, resolve

cnp.import_array()


class Declined(Exception):
    """The call is to run eagerly."""


include "src/operands.pxi"
include "src/forking.pxi"
include "src/signals.pxi"
include "src/trace.pxi"
include "src/instructions.pxi"
