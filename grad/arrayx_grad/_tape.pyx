"""The hot path of differentiation: shadows of memory, and recording and reversing a tape."""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_GetItem
from cpython.mem cimport PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy
from numpy cimport npy_intp

from arrayx_signatures.core._native cimport (
    ADD_TO,
    ASSIGN,
    FILL,
    MAX_DIMS,
    PRIVATE,
    Level,
    Tracer,
    Saved,
    Scalar,
    are_distinct,
    attach_tracer,
    batch_level_of,
    before_read,
    duplicate,
    element_of,
    find_tracer,
    hide,
    holds_numbers,
    is_array,
    is_deferred,
    is_double,
    is_exact_numpy,
    is_number_array,
    is_private,
    is_recording,
    level_of,
    memory_bounds,
    ndarray,
    new_array,
    new_scalar,
    new_view,
    owner,
    predates,
    root_of,
    save,
    store,
    strided_layout,
    wrap,
    wrap_memory,
    wrap_view,
)

import array
import contextlib
import threading
import weakref

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core._native import eagerly, flush_thread, innermost_level, values_of
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import counting

from .draws import Redraw, redraw_for
from .schedule import Costs

cnp.import_array()

include "src/frames.pxi"
include "src/shadows.pxi"
include "src/formulas.pxi"
include "src/recording.pxi"
include "src/checkpoints.pxi"
include "src/beats.pxi"
include "src/budget.pxi"
include "src/constants.pxi"
include "src/reversing.pxi"
include "src/compiled.pxi"
