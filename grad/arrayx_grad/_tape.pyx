"""The hot path of differentiation: shadows of memory, and recording and reversing a tape."""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_GetItem
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GET_ITEM
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.limits cimport INT_MAX
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset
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
    UfuncShortcut,
    announce_write,
    any_level_runs,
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
    is_eager,
    is_exact_numpy,
    is_number_array,
    is_private,
    is_recording,
    keeps_storage,
    level_of,
    materialize,
    memory_bounds,
    ndarray,
    new_array,
    new_scalar,
    new_view,
    owner,
    predates,
    root_of,
    save,
    spans_meet,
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
from arrayx_signatures.core._native import eagerly, flush_thread, innermost_level, ufunc, values_of
from arrayx_signatures.core.communication import awaited_in
from arrayx_signatures.core.nested import map_leaves
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import counting

from . import tracing
from .draws import Redraw, redraw_for
from .schedule import Costs

cnp.import_array()

include "src/frames.pxi"
include "src/shadows.pxi"
include "src/formulas.pxi"
include "src/differentiating.pxi"
include "src/recording.pxi"
include "src/checkpoints.pxi"
include "src/beats.pxi"
include "src/budget.pxi"
include "src/constants.pxi"
include "src/reversing.pxi"
include "src/arena.pxi"
include "src/programs.pxi"
include "src/compact.pxi"
include "src/compact_reversing.pxi"
include "src/compiled.pxi"
