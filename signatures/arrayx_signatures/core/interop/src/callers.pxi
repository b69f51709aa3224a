# The answers that depend on which function of another library is asking.

cdef extern from "Python.h":
    PyObject* PyEval_GetGlobals()


cdef inline object calling_module():
    """The name of the module whose Python code is running, or None."""
    cdef PyObject* namespace = PyEval_GetGlobals()
    return None if namespace == NULL else (<dict>namespace).get("__name__")


# The functions through which a library takes an array in, which must be told that ours is not
# NumPy's. pandas and h5py then convert an array for their compiled code, and xarray too
# leaves a scalar as it is.
ENTRANCES = {
    "h5py._hl.dataset": {"__getitem__"},
    "h5py._hl.selections": {"select"},
    "pandas.core.algorithms": {"isin"},
    "pandas.core.arrays.datetimelike": {"ensure_arraylike_for_datetimelike"},
    "pandas.core.construction": {"sanitize_array"},
    "pandas.core.ops.array_ops": {"maybe_prepare_scalar_for_op"},
    "pandas.core.tools.timedeltas": {"_convert_listlike"},
    "xarray.core.variable": {"as_compatible_data"},
    "xarray.namedarray.core": {"from_array"},
}


cdef object apparent_class(ndarray array):
    # isinstance must send a program down the branch that it takes with NumPy's values.
    if caller_needs_true_type(array):
        return type(array)
    if type(array) is Scalar:
        # ml_dtypes trusts isinstance, and would read our object's bytes as one of its scalars.
        return numpy.generic if cnp.PyArray_ISUSERDEF(array.view) else array.dtype.type
    if array.stands_for_scalar and array.dtype.kind in "iufc":
        return NUMBER_CLASSES[array.dtype.kind, on_cpu(array)]
    return numpy_ndarray if on_cpu(array) else ndarray


# An array that stands for a scalar is an array still, but also one of Python's `numbers`.
cdef dict NUMBER_CLASSES = {
    (kind, is_on_cpu): number.register(type("ndarray", (numpy_ndarray,) if is_on_cpu else (), {"__module__": "arrayx"}))
    for kind, number in zip("iufc", (numbers.Integral, numbers.Integral, numbers.Real, numbers.Complex))
    for is_on_cpu in (True, False)
}


cdef bint caller_needs_true_type(ndarray array) except -1:
    functions = ENTRANCES.get(calling_module())
    if functions is None or (caller := sys._getframe().f_code.co_name) not in functions:
        return False
    return not (caller == "select" and cnp.PyArray_ISBOOL(array.view))  # it knows a mask by its class


cdef bint caller_needs_own_view(ndarray array) except -1:
    """Whether sparse indexing is asking. It sets the `writeable` flag of its key, which NumPy
    forbids on an array made from a buffer with gaps, or from an interface."""
    return not cnp.PyArray_IS_C_CONTIGUOUS(array.view) and calling_module() == "scipy.sparse._index"


TRACKED_PRIORITY = 10_000  # above a masked array's 15, and a DataFrame's 4,000


cdef bint pandas_works_in_place() except -1:
    """Whether pandas is asking on behalf of `+=` or the like, which fails if it is deferred."""
    caller = sys._getframe().f_back
    return caller is not None and caller.f_code.co_name == "_inplace_method"


cdef bint numba_calls_the_hook() except -1:
    """Whether `numba.vectorize` is asking for `__array_ufunc__`, which it calls even if None."""
    return calling_module() == "numba.np.ufunc.dufunc"
