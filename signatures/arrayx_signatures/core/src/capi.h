/* Corners of the Python and NumPy C APIs that Cython cannot spell. */
#ifndef ARRAYX_CAPI_H
#define ARRAYX_CAPI_H

#include <Python.h>
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#define AX_ARRAY(object) ((PyArrayObject *)(object))
/* Every bit above NumPy's public flags. One of them makes a write warn, after broadcast_arrays.
 * Whatever they mean, views inherit them, and a write to an array that has any is left to NumPy. */
#define AX_PRIVATE_FLAGS 0xffff0000u

static inline int ax_is_exact_numpy(PyObject *object) { return Py_IS_TYPE(object, &PyArray_Type); }

static inline int ax_has_native_elements(PyObject *array) {
    PyArray_Descr *dtype = PyArray_DESCR(AX_ARRAY(array));
    return PyArray_ISNBO(dtype->byteorder) && PyArray_ISALIGNED(AX_ARRAY(array)) &&
           PyDataType_METADATA(dtype) == NULL && !PyDataType_HASFIELDS(dtype);
}

/* Aligned, native-endian numbers of a type that C has. */
static inline int ax_holds_numbers(PyObject *array) {
    const int type = PyArray_TYPE(AX_ARRAY(array));
    return 0 <= type && type <= NPY_CDOUBLE && type != NPY_LONGDOUBLE && ax_has_native_elements(array);
}

/* What a raw inner loop may read: those, or half precision. */
static inline int ax_is_loop_operand(PyObject *object) {
    if (!ax_is_exact_numpy(object)) return 0;
    return PyArray_TYPE(AX_ARRAY(object)) == NPY_HALF ? ax_has_native_elements(object)
                                                      : ax_holds_numbers(object);
}

static inline int ax_is_number_array(PyObject *object) {
    return ax_is_exact_numpy(object) && ax_holds_numbers(object);
}

static inline int ax_holds_objects(PyObject *array) {
    return PyDataType_REFCHK(PyArray_DESCR(AX_ARRAY(array)));
}

static inline int ax_is_writable(PyObject *array) {
    unsigned flags = (unsigned)PyArray_FLAGS(AX_ARRAY(array));
    return (flags & (NPY_ARRAY_WRITEABLE | AX_PRIVATE_FLAGS)) == NPY_ARRAY_WRITEABLE;
}

#define AX_RETURN_SCALAR(Name, type)                                           \
    {                                                                          \
        PyObject *scalar = PyArrayScalar_New(Name);                            \
        if (scalar != NULL) PyArrayScalar_ASSIGN(scalar, Name, *(type *)data); \
        return scalar;                                                         \
    }

/* The NumPy scalar for one aligned, native number. */
static inline PyObject *ax_scalar(int type, void *data) {
    switch (type) {
    case NPY_DOUBLE: AX_RETURN_SCALAR(Double, double)
    case NPY_FLOAT: AX_RETURN_SCALAR(Float, float)
    case NPY_LONG: AX_RETURN_SCALAR(Long, long)
    case NPY_BOOL: return Py_NewRef(PyArrayScalar_FromLong(*(npy_bool *)data));
    }
    PyArray_Descr *dtype = PyArray_DescrFromType(type);
    PyObject *scalar = PyArray_Scalar(data, dtype, NULL);
    Py_DECREF(dtype);
    return scalar;
}

/* Read a Python int or an int64 scalar that fits an index. Booleans are not integers here. */
static inline int ax_read_integer(PyObject *object, npy_intp *value) {
    if (PyLong_CheckExact(object)) {
        *value = PyLong_AsSsize_t(object);
        if (*value != -1 || !PyErr_Occurred()) return 1;
        PyErr_Clear();
    } else if (Py_IS_TYPE(object, &PyLongArrType_Type)) {
        *value = PyArrayScalar_VAL(object, Long);
        return 1;
    }
    return 0;
}

static inline int ax_is_double(PyObject *object) {
    return PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type);
}

/* Export the buffer of `view` as `owner`'s. `internal` then holds a reference to `view`. */
static inline int ax_export_buffer(PyObject *owner, PyObject *view, Py_buffer *buffer, int flags) {
    Py_CLEAR(buffer->obj); /* Cython's placeholder */
    if (PyObject_GetBuffer(view, buffer, flags) < 0) return -1;
    buffer->internal = buffer->obj;
    buffer->obj = Py_NewRef(owner);
    return 0;
}

static inline void ax_enable_vectorcall(PyObject *instance, void *field, unsigned long flags) {
    Py_TYPE(instance)->tp_vectorcall_offset = (char *)field - (char *)instance;
    Py_TYPE(instance)->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL | flags;
}

/* Whether the running NumPy's arrays have just the fields that we were compiled with, used as we
 * expect. If not, only NumPy may make, change and free an array. -1 on an error. */
static inline int ax_knows_array_fields(void) {
    if (PyArray_Type.tp_basicsize != sizeof(PyArrayObject_fields)) return 0;
    npy_intp shape[] = {2, 3};
    PyObject *object = PyArray_SimpleNew(2, shape, NPY_DOUBLE);
    if (object == NULL) return -1;
    PyArrayObject_fields *array = (PyArrayObject_fields *)object;
    PyObject *handler = PyDataMem_GetHandler();
    int knows = array->mem_handler == handler && !array->base && !array->weakreflist && !array->_buffer_info &&
                array->flags == (NPY_ARRAY_CARRAY | NPY_ARRAY_OWNDATA);
    PyObject *weak = handler ? PyWeakref_NewRef(object, NULL) : NULL;
    PyObject *buffer = weak ? PyMemoryView_FromObject(object) : NULL;
    knows = buffer ? knows && array->weakreflist == weak && array->_buffer_info : -1;
    Py_XDECREF(buffer);
    Py_XDECREF(weak);
    Py_XDECREF(handler);
    Py_DECREF(object);
    return knows;
}

/* PyArray_SIZE, without a call through NumPy's table. */
static inline npy_intp ax_count_elements(PyArrayObject *array) {
    npy_intp count = 1;
    for (int axis = 0; axis < PyArray_NDIM(array); axis++) count *= PyArray_DIM(array, axis);
    return count;
}

#endif
