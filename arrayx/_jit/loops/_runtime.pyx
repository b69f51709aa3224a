# cython: binding=False, always_allow_keywords=False, auto_pickle=False
"""What runs at each entry to compiled code, and at each exit from it."""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_GetItem
from cpython.float cimport PyFloat_AsDouble
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.tuple cimport PyTuple_GET_ITEM
from libc.math cimport INFINITY, isfinite, signbit
from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport getenv
from libc.string cimport memcpy, memset, strcmp
from numpy cimport npy_intp

from arrayx_signatures.core._native cimport (
    MAX_DIMS,
    PRIVATE,
    Level,
    Scalar,
    Tracer,
    announce_write,
    any_level_runs,
    are_distinct,
    hide,
    is_array,
    is_exact_numpy,
    is_recording,
    is_writable,
    keeps_storage,
    materialize,
    memory_bounds,
    ndarray,
    new_array,
    new_scalar,
    root_of,
    spans_meet,
    strided_layout,
    wrap,
    wrap_memory,
    wrap_view,
)

import collections
import functools
import gc
import operator
import os
import sys
import threading
import types
import typing
import weakref

import numpy

from arrayx_backends.cpu._kernels import address_of_pool
from arrayx_grad._tape import Tape, follow_compiled, frame_of, locate, record_compiled, takes_compiled_nodes
from arrayx_grad.forward import Forward
from arrayx_signatures import lazy
from arrayx_signatures.core._native import active_levels, chosen_default, eagerly, to_numpy
from arrayx_signatures.core.journal import let_threads_switch
from arrayx_signatures.core.rewriting._detours import hide_own_frames

from ..errstate import error_modes

cnp.import_array()


cdef extern from *:
    """
    #include <time.h>
    static double ax_now(void) {
        struct timespec now;
        timespec_get(&now, TIME_UTC);
        return now.tv_sec + 1e-9 * now.tv_nsec;
    }
    static int ax_raise_again(PyObject *error) {
        PyErr_Restore(Py_NewRef(Py_TYPE(error)), Py_NewRef(error), PyException_GetTraceback(error));
        return -1;
    }
    #define ax_class_version(object) (Py_TYPE(object)->tp_version_tag)
    #define ax_has_plain_reads(kind) ((kind)->tp_getattro == PyObject_GenericGetAttr)
    #define ax_has_plain_writes(kind) ((kind)->tp_setattro == PyObject_GenericSetAttr)
    /* As in `_detours`: these functions lie between the user's, and must not show. */
    #define PyTraceBack_Here(frame) ((void)(frame))
    """
    double now "ax_now" ()
    int raise_again "ax_raise_again" (object error) except -1
    unsigned int class_version "ax_class_version" (object)  # changes with the class; may be zero
    bint has_plain_reads "ax_has_plain_reads" (PyTypeObject* kind)
    bint has_plain_writes "ax_has_plain_writes" (PyTypeObject* kind)
    PyObject* type_lookup "_PyType_Lookup" (PyTypeObject* kind, object name)


cdef extern from "capi.h":
    bint is_loop_operand "ax_is_loop_operand" (object)


include "src/places.pxi"
include "src/runs.pxi"
include "src/derivatives.pxi"
include "src/pullbacks.pxi"
include "src/forms.pxi"
include "src/boxes.pxi"
include "src/services.pxi"
include "src/variants.pxi"
include "src/steps.pxi"
include "src/timers.pxi"
include "src/hooks.pxi"
