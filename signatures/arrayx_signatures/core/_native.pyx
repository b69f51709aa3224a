"""The hot path: the array type, and calls to table rows on plain CPU arrays.

A primitive on tracked arrays goes straight to its level, and a composite to its body.
Everything else leaves through `dispatch`, which is written in Python.
"""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyBUF_FORMAT
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from cpython.ref cimport Py_DECREF
from cpython.slice cimport PySlice_AdjustIndices, PySlice_Unpack
from numpy cimport npy_intp

import abc
import copy
import importlib
import inspect
import operator
import sys
from types import MethodType

import numpy

from .refusals import lost_derivative

cnp.import_array()
cnp.import_umath()


cdef extern from "Python.h":
    object PyObject_Vectorcall(object, PyObject** args, size_t count, PyObject* keywords)
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyVectorcall_Call(object, object args, PyObject* kwargs)
    PyObject** tuple_items "PySequence_Fast_ITEMS" (object)
    Py_ssize_t reference_count "Py_REFCNT" (PyObject*)
    unsigned long Py_TPFLAGS_METHOD_DESCRIPTOR


cdef extern from "capi.h":
    object new_like "PyArray_NewLikeArray" (cnp.ndarray, cnp.NPY_ORDER, cnp.PyArray_Descr*, int subok)
    int pack "PyArray_Pack" (cnp.dtype dtype, void* address, object value) except -1
    object tuple_of_lengths "PyArray_IntTupleFromIntp" (int count, npy_intp* lengths)
    void enable_vectorcall "ax_enable_vectorcall" (object instance, void* field, unsigned long flags)
    int lend_buffer "ax_lend_buffer" (object owner, object view, Py_buffer*, int flags) except -1
    void present_type "ax_present_type" (object type, const char* name, object metaclass)
    void deny_being_a_sequence "ax_deny_being_a_sequence" (object type)
    void match_as_numpy_does "ax_match_as_numpy_does" (object type)
    int set_type_entry "ax_set_type_entry" (object type, object name, object value) except -1


cdef extern from "factors.h":
    object ax_make_scale()
    object ax_make_unscale()
    object ax_make_share()


scale, unscale, share = ax_make_scale(), ax_make_unscale(), ax_make_share()

cdef object numpy_ndarray = numpy.ndarray
cdef object dispatch = None
cdef int default_device_users = 0
cdef Py_ssize_t recorder_count = 0  # of the threads that are inside `jit`
cdef bint devices_are_used = False


def set_dispatcher(function):
    """Name the function that runs `(op, args, kwargs)` when the hot path cannot."""
    global dispatch
    dispatch = function


def count_default_device_users(int change):
    """While the count is above zero, calls that create arrays ask where they belong."""
    global default_device_users
    default_device_users += change


include "src/memory.pxi"
include "src/array.pxi"
include "src/access.pxi"
include "src/tracking.pxi"
include "src/writes.pxi"
include "src/boundary.pxi"
include "src/deferral.pxi"
include "src/op.pxi"
include "src/operators.pxi"
include "src/indexing.pxi"
include "src/flat.pxi"
include "src/protocols.pxi"
include "src/metaclass.pxi"
