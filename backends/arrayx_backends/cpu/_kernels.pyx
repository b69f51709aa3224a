"""Shortcuts to NumPy's results: its own inner loops, called directly and on many threads.

Every shortcut takes plain NumPy operands and returns NotImplemented, having written
nothing, for a call that it does not cover or that is an error. NumPy then runs the call.
"""

cimport cython
cimport numpy as cnp
from cpython.complex cimport PyComplex_ImagAsDouble, PyComplex_RealAsDouble
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject
from libc.float cimport FLT_MAX
from libc.math cimport fabs, isfinite
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset
from numpy cimport npy_intp

from arrayx_signatures.core._native cimport (
    UfuncShortcut,
    count_numpy_call,
    is_double,
    is_exact_numpy,
    is_writable,
    memory_bounds,
    new_array as new_plain_array,
    new_scalar,
    new_view,
    read_integer,
    spans_meet,
)

import contextvars

import numpy

from arrayx_signatures.core.internals import find_ufunc

cnp.import_array()
cnp.import_umath()

ctypedef void (*Loop)(char** args, const npy_intp* lengths, const npy_intp* steps, void* data) noexcept nogil
ctypedef void (*Task)(void* context, Py_ssize_t index) noexcept nogil


cdef extern from "loops.h" nogil:
    const int NPY_HALF

    ctypedef union Number:
        npy_intp integer
        double parts[2]
        float single[2]

    Loop copy_loop(npy_intp itemsize)
    Loop where_loop(npy_intp itemsize)
    Loop masked_store_loop(npy_intp itemsize)
    Loop running_sum_loop(int kind)
    bint gather_rows(char* out, char* rows, npy_intp row_count, npy_intp row_step,
                     npy_intp row_bytes, npy_intp* indices, npy_intp n)
    npy_intp count_true(char* mask, npy_intp n)
    npy_intp next_true(char* mask, npy_intp start, npy_intp n)
    void compress_rows(char* out, char* rows, npy_intp step, npy_intp row_bytes, char* mask,
                       npy_intp n, npy_intp wanted)
    void add_float_rows(char* totals, char* rows, npy_intp n, npy_intp step, npy_intp width)
    void add_double_rows(char* totals, char* rows, npy_intp n, npy_intp step, npy_intp width)
    void sum_each_float_row(char* totals, const char* rows, npy_intp n, npy_intp width)
    void sum_each_double_row(char* totals, const char* rows, npy_intp n, npy_intp width)
    void pack_rows(char* out, char* rows, npy_intp n, npy_intp step, npy_intp* offsets,
                   int width, npy_intp itemsize)
    void repeat_elements(char* out, char* items, npy_intp n, npy_intp step, int times, npy_intp itemsize)


cdef extern from "halves.h" nogil:
    enum:
        BFLOAT16

    Loop cast_loop(int source, int target)
    Loop bfloat16_loop(const char* name)
    Loop float16_loop(const char* name)
    void scale_bfloat16(char** args, const npy_intp* lengths, const npy_intp* steps, void* data) noexcept


cdef extern from "estimates.h":
    ctypedef struct estimated_function:
        Loop exact
        void* exact_data

    Loop estimating_loop(const char* name, int kind, estimated_function* function)


include "src/threads.pxi"
include "src/operands.pxi"
include "src/bfloat16.pxi"
include "src/iteration.pxi"
include "src/elementwise.pxi"
include "src/copies.pxi"
include "src/selection.pxi"
include "src/reduction.pxi"
include "src/statistics.pxi"
include "src/scans.pxi"
include "src/linalg.pxi"
include "src/products.pxi"
include "src/machine_code.pxi"
include "src/attention.pxi"
include "src/windows.pxi"
include "src/layers.pxi"
include "src/creation.pxi"
include "src/shaping.pxi"
