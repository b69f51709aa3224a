"""The compiled core: the array, who may reach its memory, and where a call goes.

It is one module, so that a call on small arrays crosses no Python frame. docs/architecture.md
explains the ideas, and the list at the end is a good order to read the parts in.
"""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyBUF_FORMAT
from cpython.dict cimport PyDict_GetItem
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport Py_EQ, Py_NE, Py_TYPE, PyObject, PyTypeObject
from cpython.ref cimport Py_DECREF, Py_INCREF, Py_XDECREF, Py_XINCREF
from cpython.slice cimport PySlice_AdjustIndices, PySlice_Unpack
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.string cimport memset
from numpy cimport npy_intp

import abc
import copy
import inspect
import math
import numbers
import operator
import sys
from contextvars import ContextVar
from types import MethodType

import numpy

from .. import lazy
from . import internals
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
    int export_buffer "ax_export_buffer" (object owner, object view, Py_buffer*, int flags) except -1


cdef extern from "../interop/src/patches.h":
    void present_type "ax_present_type" (object type, const char* name, object metaclass)
    void deny_being_a_sequence "ax_deny_being_a_sequence" (object type)
    void match_as_numpy_does "ax_match_as_numpy_does" (object type)
    int set_type_entry "ax_set_type_entry" (object type, object name, object value) except -1


cdef object numpy_ndarray = numpy.ndarray

include "src/state.pxi"      # what is remembered between calls
include "src/memory.pxi"     # private and exposed memory, and the gates
include "src/recycling.pxi"
include "src/layout.pxi"
include "src/array.pxi"
include "src/access.pxi"
include "src/copies.pxi"
include "src/boundary.pxi"   # to NumPy and back
include "src/op.pxi"
include "src/calls.pxi"
include "src/router.pxi"     # the fast exit and the slow path, whose four steps follow
include "src/tracking.pxi"
include "src/plain_forms.pxi"
include "src/witnessing.pxi"
include "src/deferral.pxi"
include "src/plans.pxi"
include "src/host.pxi"
include "src/operators.pxi"
include "src/indexing.pxi"
include "src/flat.pxi"
include "src/standard.pxi"   # the arrays of `arrayx.array_api`
include "interop/src/callers.pxi"
include "interop/src/protocols.pxi"
include "interop/src/metaclass.pxi"
