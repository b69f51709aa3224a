# The answers to NumPy's override protocols, and what the export protocols may carry.

cdef object make_foreign_ufunc = None
cdef object array_namespace = None


def set_ufunc_factory(function):
    """Name the function that makes an op of a ufunc that has no row."""
    global make_foreign_ufunc
    make_foreign_ufunc = function


def set_array_namespace(function):
    """Name the function that answers `__array_namespace__`, given the version asked for."""
    global array_namespace
    array_namespace = function


def ufunc_for(function):
    """The op that stands for one of NumPy's, or another library's, ufuncs."""
    return ROW_FOR_NUMPY.get(function) or make_foreign_ufunc(function)


cdef object run_numpy_ufunc(function, method, tuple inputs, dict kwargs):
    op = ROW_FOR_NUMPY.get(function)
    if op is None:
        op = function if type(function) is ufunc else make_foreign_ufunc(function)
    if method != "__call__":
        return getattr(op, method)(*inputs, **kwargs)
    result = op(*inputs, **kwargs) if kwargs else PyObject_Vectorcall(
        op, tuple_items(inputs), len(inputs), NULL
    )
    if type(result) is not ndarray:
        # `numpy_scalar * zero_d` arrives here, and is an operator on a 0-d array.
        for value in inputs:
            if type(value) is ndarray:
                return keep_zero_d(result, <ndarray>value)
    return result


cdef object run_numpy_function(ndarray array, function, types, args, kwargs):
    cdef Survey survey = new_survey()
    op = ROW_FOR_NUMPY.get(function)
    if claim_count and op is not None and op.row.reads.value == "layout":
        return op(*args, **kwargs)
    if live_levels:
        unwrap_sequence((*args, *kwargs.values()), &survey, 0)
    if op is not None and not survey.special and may_call_tracked_code(<Op>op, &survey):
        return unwrap_plain(op(*args, **kwargs))
    if not survey.special:
        survey.lends = op is None or op.row.lends or bool(op.row.view_of)
        bare_args = unwrap_sequence(tuple(args), &survey, 0)
        bare_kwargs = {name: unwrap(value, &survey, 0) for name, value in kwargs.items()}
    if survey.special:
        if op is not None:
            return op(*args, **kwargs)
        return getattr(function, "_implementation", function)(*args, **kwargs)
    if op is not None and (writes_are_watched() or claim_count):
        announce_writes(op, args, kwargs)
    if not hasattr(function, "_implementation"):  # a creation function, given like=array
        return wrap(function(*bare_args, **bare_kwargs)).to_device(array.device)
    for kind in types:
        if not (kind is ndarray or kind is Scalar or kind is numpy_ndarray) and survey.arrayx:
            if not holds_arrayx(bare_args) and not holds_arrayx(bare_kwargs.values()):
                return function(*bare_args, **bare_kwargs)
            if not issubclass(kind, numpy_ndarray):
                return NotImplemented
    return function._implementation(*bare_args, **bare_kwargs)


cdef bint holds_arrayx(values) except -1:
    """Whether NumPy would find one of our arrays in a container that we do not unwrap."""
    cdef Survey survey = new_survey()
    for value in values:
        if isinstance(value, (list, tuple)):
            unwrap_sequence(list(value), &survey, 0)
    return survey.arrayx


cdef object shared_view(ndarray array, str name):
    """The view behind an attribute that only CPU arrays have."""
    view = export(array, "conversion to NumPy") if on_cpu(array) else None
    if view is None:
        raise AttributeError(f"an array on {array.device} has no {name}")
    return view


cdef dict SURVIVAL = {}


cdef bint survives(cnp.ndarray view, round_trip) except -1:
    """Whether NumPy would rebuild this very dtype from an export.

    NumPy prefers those exports to `__array__`, so one that loses anything is withheld.
    """
    dtype = view.descr
    if cnp.PyArray_TYPE(view) < 0:  # a dtype from another package
        return False
    if cnp.PyArray_ISNUMBER(view) or cnp.PyArray_ISSTRING(view) or cnp.PyArray_ISOBJECT(view):
        return holds_numbers(view) or dtype.metadata is None
    if dtype.metadata is not None or dtype.kind == "T":
        return False
    key = (round_trip, repr(dtype))
    if key not in SURVIVAL:
        if len(SURVIVAL) > 1000:
            SURVIVAL.clear()
        try:
            SURVIVAL[key] = repr(round_trip(numpy.empty(1, dtype)).dtype) == key[1]
        except (ValueError, TypeError, RuntimeError, NotImplementedError):
            SURVIVAL[key] = False
    return SURVIVAL[key]


def through_buffer(sample):
    return numpy.asarray(memoryview(sample))


class InterfaceOnly:
    def __init__(self, sample):
        self.sample, self.__array_interface__ = sample, sample.__array_interface__


def through_interface(sample):
    return numpy.asarray(InterfaceOnly(sample))


cdef extern from "Python.h":
    PyObject* PyEval_GetGlobals()


# The functions through which a library takes an array in, which must be told that ours is not
# NumPy's. pandas then converts an array for its compiled code, and both leave a scalar as it is.
ENTRANCES = {
    "pandas.core.algorithms": {"isin"},
    "pandas.core.arrays.datetimelike": {"ensure_arraylike_for_datetimelike"},
    "pandas.core.construction": {"sanitize_array"},
    "pandas.core.ops.array_ops": {"maybe_prepare_scalar_for_op"},
    "pandas.core.tools.timedeltas": {"_convert_listlike"},
    "xarray.core.variable": {"as_compatible_data"},
    "xarray.namedarray.core": {"from_array"},
}


cdef bint caller_needs_true_type() except -1:
    cdef PyObject* namespace = PyEval_GetGlobals()
    if namespace == NULL:
        return False
    functions = ENTRANCES.get((<dict>namespace).get("__name__"))
    return functions is not None and sys._getframe().f_code.co_name in functions


cdef bint pandas_works_in_place() except -1:
    """Whether pandas is asking on behalf of `+=` or the like, which fails if it is deferred."""
    caller = sys._getframe().f_back
    return caller is not None and caller.f_code.co_name == "_inplace_method"


cdef object exchange = None


def set_exchange(module):
    """Name the module that exports device arrays."""
    global exchange
    exchange = module


cdef int refuse_derivative(ndarray array, str use) except -1:
    """Make the checks of `read`, for a device array whose values stay where they are."""
    read(wrap_view((<object>array.view)[None][:0], root_of(array)), use)
    return 0


cdef extern from "Python.h":
    object PyObject_GenericGetAttr(object, object)


cpdef bint has_cuda_interface(value) except -1:
    """Whether `value` is another library's CUDA array. It never calls a `__getattr__`."""
    if is_array(value) or type(value) in (list, tuple, numpy_ndarray) or is_python_number(value):
        return False
    try:
        return type(PyObject_GenericGetAttr(value, "__cuda_array_interface__")) is dict
    except AttributeError:
        return False
