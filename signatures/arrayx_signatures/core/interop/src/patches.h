/* Changes to our own extension types that make them look and act like NumPy's. */
#ifndef ARRAYX_PATCHES_H
#define ARRAYX_PATCHES_H

#include <Python.h>
#include <numpy/arrayobject.h>

static inline void ax_present_type(PyObject *type, const char *name, PyObject *metaclass) {
    ((PyTypeObject *)type)->tp_name = name;
    Py_SET_TYPE(type, (PyTypeObject *)Py_NewRef(metaclass));
}

/* Unlike setattr, this works on an extension type and leaves its slots alone. */
static inline int ax_set_type_entry(PyObject *type, PyObject *name, PyObject *value) {
    int status = PyDict_SetItem(((PyTypeObject *)type)->tp_dict, name, value);
    PyType_Modified((PyTypeObject *)type);
    return status;
}

/* Indexing still works, through the mapping protocol. The type must have slots of its own. */
static inline void ax_deny_being_a_sequence(PyObject *type) {
    ((PyTypeObject *)type)->tp_as_sequence->sq_item = NULL;
}

/* From NumPy 2.5, an array matches the sequence patterns of a `match` statement. */
static inline void ax_match_as_numpy_does(PyObject *type) {
    ((PyTypeObject *)type)->tp_flags |= PyArray_Type.tp_flags & Py_TPFLAGS_SEQUENCE;
}

#endif
