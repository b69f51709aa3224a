# Python calls builtin functions faster than Cython's own kind.
# cython: binding=False, always_allow_keywords=False
"""What rewritten code calls.

Each helper returns what the original syntax is then applied to, or is compiled, so the user's
functions find the frames above them that they always did.
"""

cimport cython
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from cpython.ref cimport Py_DECREF, Py_INCREF
from cpython.tuple cimport PyTuple_SET_ITEM
from cpython.type cimport PyType_Check
from libc.string cimport memset

from arrayx_signatures.core._native cimport Level, any_level_runs, is_array, is_recording, level_of, ndarray

import functools
import operator
import os
import weakref
from collections import deque
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType, SimpleNamespace, TracebackType
from typing import cast

import numpy

from .. import scope
from .._native import carries_derivative, to_numpy
from ..interop.callers import pickles_as_numpy
from ..refusals import refused_by
from . import callees, routes


cdef extern from "Python.h":
    PyObject* type_lookup "_PyType_Lookup" (PyTypeObject* kind, object name)
    unsigned long Py_TPFLAGS_HEAPTYPE, Py_TPFLAGS_IMMUTABLETYPE
    bint PyType_HasFeature(PyTypeObject* kind, unsigned long flag)


cdef inline object special_method(kind, str name):
    """What the class or a base holds under this name, as Python's own syntax finds it; or None."""
    cdef PyObject* found = type_lookup(<PyTypeObject*>kind, name)
    return None if found == NULL else <object>found


cdef inline bint is_python_class(value) noexcept:
    """Whether the value's class may have been written in Python."""
    cdef PyTypeObject* kind = Py_TYPE(value)
    return PyType_HasFeature(kind, Py_TPFLAGS_HEAPTYPE) and not PyType_HasFeature(kind, Py_TPFLAGS_IMMUTABLETYPE)


include "src/memos.pxi"
include "src/detours.pxi"
include "src/calls.pxi"
include "src/views.pxi"
include "src/operators.pxi"
include "src/updates.pxi"
include "src/sites.pxi"
include "src/tracebacks.pxi"
