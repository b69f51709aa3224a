# The answers to NumPy's override protocols, and what the export protocols may carry.

def ufunc_for(function):
    """The op that stands for one of NumPy's, or another library's, ufuncs."""
    return ROW_FOR_NUMPY.get(function) or upper.foreign.adapt_ufunc(function)


cdef object run_numpy_ufunc(function, method, tuple inputs, dict kwargs):
    op = ROW_FOR_NUMPY.get(function)
    if op is None:
        op = function if type(function) is ufunc else upper.foreign.adapt_ufunc(function)
    if method != "__call__":
        return getattr(op, method)(*inputs, **kwargs)
    return op(*inputs, **kwargs) if kwargs else PyObject_Vectorcall(op, tuple_items(inputs), len(inputs), NULL)


cdef object run_numpy_function(ndarray array, function, types, args, kwargs):
    """`numpy.f(x)`: the row's result if an operand is special, and else NumPy's own, unwrapped."""
    cdef Op op = ROW_FOR_NUMPY.get(function)
    cdef Summary found = new_summary(TO_LOOK)
    cdef tuple given = (*args, *kwargs.values())
    cdef tuple bare = unwrap_sequence(given, &found, 0)
    if has_special(&found) or (found.deferred and op is not None and op.inspects):
        return (getattr(function, "__wrapped__", function) if op is None else op)(*args, **kwargs)
    if op is not None and may_call_tracked_code(op, &found):
        return to_numpy(op(*args, **kwargs))

    escapes = op is None or op.exposes or len(args) > op.declared_positions or may_keep_views(&found)
    if escapes or found.deferred:
        found = new_summary(TO_EXPOSE if escapes else TO_READ)
        bare = unwrap_sequence(given, &found, 0)
    if op is not None and (writes_are_watched() or state.claims):
        announce_writes(op, tuple(args), dict(kwargs))
    bare_args, bare_kwargs = bare[: len(args)], dict(zip(kwargs, bare[len(args) :])) if kwargs else kwargs
    if not hasattr(function, "__wrapped__"):  # a creation function, given like=array
        result = wrap_result(function(*bare_args, **bare_kwargs), tuple_items(given), len(given))
        return result.to_device(array.device)
    implementation = function.__wrapped__
    for kind in types:
        if not (kind is ndarray or kind is Scalar or kind is numpy_ndarray) and found.arrayx:
            if not holds_arrayx(bare):
                implementation = function
                break
            if not issubclass(kind, numpy_ndarray):
                return NotImplemented
    return hand_over(implementation(*bare_args, **bare_kwargs), tuple_items(given), len(given))


cdef bint holds_arrayx(values) except -1:
    """Whether NumPy would find one of our arrays in a container that we do not unwrap."""
    cdef Summary found = new_summary(TO_LOOK)
    for value in values:
        if isinstance(value, (list, tuple)):
            unwrap_sequence(list(value), &found, 0)
    return found.arrayx


cdef object shared_view(ndarray array, str name):
    """The view behind an attribute that only CPU arrays have."""
    view = export(array, "conversion to NumPy") if on_cpu(array) else None
    if view is None:
        raise AttributeError(f"an array on {array.device} has no {name}")
    if caller_needs_own_view(array):
        raise AttributeError(f"this caller must use __array__, not {name}")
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


cdef int refuse_derivative(ndarray array, str use) except -1:
    """Make the checks of `read`, for a device array whose values stay where they are."""
    read(wrap_view((<object>array.view)[None][:0], array), use)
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
