# The array type. Its named methods are table rows, which `add_method` attaches.

@cython.no_gc
@cython.freelist(64)
@cython.auto_pickle(False)
cdef class ndarray:
    """ndarray(shape, dtype=float, buffer=None, offset=0, strides=None, order=None)

    An n-dimensional array with NumPy's behaviour, on any device. Make one with `array`, `asarray`,
    `zeros` and the like; the constructor is NumPy's low-level one, and always uses the CPU.
    """

    def __init__(self, *args, **kwargs):
        if self.view is None:
            self.view = numpy_ndarray(*to_numpy(args), **keywords_to_numpy(kwargs))
            is_new = is_unshared(<PyObject*>self.view, 1)
            self.memory.sharing = PRIVATE if is_new else sharing_of_outsider(self.view)
            self.memory.created_at = self.memory.exposed_at = state.clock

    def __dealloc__(self):
        if self.memory.claims != NULL:
            orphan_claims(self)
        if self.storage is not None and self.storage.placement is not None:
            state.placements -= 1
        shelve(<PyObject*>self.view)
        if self.root is None and self.view is not None and (self.memory.sharing != PRIVATE or holds_objects(self.view)):
            free_gradually(self)

    @property
    def __class__(self):
        return apparent_class(self)

    @classmethod
    def __class_getitem__(cls, parameters):
        return type(list[int])(cls, numpy_ndarray[parameters].__args__)

    @property
    def shape(self):
        """The length of each axis."""
        return tuple_of_lengths(self.view.ndim, self.view.shape)

    @shape.setter
    def shape(self, value):
        set_host_attribute(self, "shape", value)

    @property
    def strides(self):
        """The bytes from one element to the next, along each axis."""
        return (<object>self.view).strides

    @strides.setter
    def strides(self, value):
        set_host_attribute(self, "strides", value)

    @property
    def dtype(self):
        """The type of the elements, which is a NumPy dtype."""
        return self.view.descr

    @dtype.setter
    def dtype(self, value):
        set_host_attribute(self, "dtype", value)

    @property
    def ndim(self):
        """The number of axes."""
        return self.view.ndim

    @property
    def size(self):
        """The number of elements."""
        return cnp.PyArray_SIZE(self.view)

    @property
    def itemsize(self):
        """The bytes in one element."""
        return cnp.PyArray_ITEMSIZE(self.view)

    @property
    def nbytes(self):
        """The bytes in all the elements."""
        return cnp.PyArray_NBYTES(self.view)

    @property
    def flags(self):
        """Whether it is contiguous, writeable and so on, as in NumPy."""
        return (<object>self.view).flags

    @property
    def device(self):
        """Where the elements are: "cpu", or a name such as "cuda:0"."""
        return "cpu" if on_cpu(self) else placement(self).device

    @property
    def base(self):
        """The object whose memory this is a view of, or None."""
        if not is_plain(self):
            return self.root
        base = (<object>self.view).base
        if self.root is not None:
            if base is self.root.view:
                return self.root
            if base is (<object>self.root.view).base:
                return self.root.base
        if base is None:
            return None
        expose(self)
        if not is_exact_numpy(base):
            return base
        return hold(self, "base", wrap(base))

    @property
    def T(self):
        """A view with the axes reversed."""
        return self if type(self) is Scalar else derived(wrap_view(transposed(self.view), self), self)

    @property
    def mT(self):
        """A view with the last two axes swapped."""
        return derived(wrap_view((<object>self.view).mT, self), self)

    @property
    def real(self):
        """A view of the real parts."""
        return part_of(self, "real")

    @real.setter
    def real(self, value):
        self.real[...] = value

    @property
    def imag(self):
        """A view of the imaginary parts, or zeros for a real array."""
        return part_of(self, "imag")

    @imag.setter
    def imag(self, value):
        is_ordinary = is_plain(self) and not any(map(is_special, arrays_in((value,))))
        if is_ordinary or not cnp.PyArray_ISCOMPLEX(self.view):
            set_host_attribute(self, "imag", value)
        else:
            self.imag[...] = value

    @property
    def flat(self):
        """An iterator that reads and writes the array as a vector in C order."""
        return flatiter(self)

    @flat.setter
    def flat(self, value):
        flatiter(self)[:] = value

    @property
    def data(self):
        """A memoryview of the elements. For the CPU only."""
        return host_view(self, "data").data

    @property
    def ctypes(self):
        """The address, shape and strides, for ctypes. For the CPU only."""
        return host_view(self, "ctypes").ctypes

    def resize(self, /, *shape, refcheck=True):
        """Change the shape and size in place."""
        view = host_view(self, "resize")
        # NumPy would count the two references that are ours: `self.view` and this variable.
        is_shared = reference_count(<PyObject*>view) > 2
        return view.resize(*to_numpy(shape), refcheck=refcheck and is_shared)

    def __len__(self):
        if self.view.ndim == 0:
            raise TypeError("len() of unsized object")
        return self.view.shape[0]

    def __iter__(self):
        if self.view.ndim == 0:
            raise TypeError("iteration over a 0-d array")
        cdef RowIterator rows = RowIterator.__new__(RowIterator)
        rows.array = self
        return rows

    def __getitem__(self, key):
        return sampled(get_item(self, key))

    def __setitem__(self, key, value):
        set_item(self, key, value)
        sampled(None)

    def __delitem__(self, key):
        raise ValueError("cannot delete array elements")

    def __contains__(self, value):
        if is_plain(self) and not has_elements_that_alias(self.view):
            return to_numpy(value) in peek(self)
        if is_plain(self):
            return to_numpy(value) in export(self, "in")
        return bool((self == value).any())

    def __bool__(self):
        return bool(peek(self))

    def __int__(self):
        return int(peek(self))

    def __index__(self):
        return operator.index(peek(self))

    def __float__(self):
        return float(read(self, "float()"))

    def __complex__(self):
        return read(self, "complex()").__complex__()

    def __repr__(self):
        text = show(self, repr)
        return text if on_cpu(self) else f"{text[:-1]}, device={self.device!r})"

    def __str__(self):
        return show(self, str)

    def __format__(self, spec):
        return show(self, lambda values: format(values, spec))

    def __hash__(self):
        if not self.stands_for_scalar:
            raise TypeError("unhashable type: 'arrayx.ndarray'")
        return hash(read(self, "hash()")[()])

    def __round__(self, digits=None):
        if not acts_as_scalar(self):
            raise TypeError("type arrayx.ndarray doesn't define __round__ method")
        return round(peek(self)[()]) if digits is None else self.round(digits)

    def __floor__(self):
        return rounded(self, math.floor)

    def __ceil__(self):
        return rounded(self, math.ceil)

    def __trunc__(self):
        if not acts_as_scalar(self):
            raise TypeError("type arrayx.ndarray doesn't define __trunc__ method")
        return int(self)

    def __sizeof__(self):
        return sys.getsizeof(self.view)

    # Operators. The table says which row each one runs.

    def __add__(self, other): return binary(ADD, self, other)
    def __radd__(self, other): return reflected(ADD, other, self)
    def __iadd__(self, other): return in_place(ADD, self, other)

    def __sub__(self, other): return binary(SUB, self, other)
    def __rsub__(self, other): return reflected(SUB, other, self)
    def __isub__(self, other): return in_place(SUB, self, other)

    def __mul__(self, other):
        return NotImplemented if repeats(self, other) else binary(MUL, self, other)
    def __rmul__(self, other):
        return NotImplemented if repeats(self, other) else reflected(MUL, other, self)
    def __imul__(self, other): return in_place(MUL, self, other)

    def __truediv__(self, other): return binary(TRUEDIV, self, other)
    def __rtruediv__(self, other): return reflected(TRUEDIV, other, self)
    def __itruediv__(self, other): return in_place(TRUEDIV, self, other)

    def __floordiv__(self, other): return binary(FLOORDIV, self, other)
    def __rfloordiv__(self, other): return reflected(FLOORDIV, other, self)
    def __ifloordiv__(self, other): return in_place(FLOORDIV, self, other)

    def __mod__(self, other): return binary(MOD, self, other)
    def __rmod__(self, other): return reflected(MOD, other, self)
    def __imod__(self, other): return in_place(MOD, self, other)

    def __divmod__(self, other): return binary(DIVMOD, self, other)
    def __rdivmod__(self, other): return reflected(DIVMOD, other, self)

    def __pow__(self, other, modulus):
        return power(self, other, False) if modulus is None else NotImplemented
    def __rpow__(self, other, modulus):
        return reflected(POW, other, self) if modulus is None else NotImplemented
    def __ipow__(self, other): return power(self, other, True)

    def __matmul__(self, other): return binary(MATMUL, self, other)
    def __rmatmul__(self, other): return reflected(MATMUL, other, self)
    def __imatmul__(self, other): return in_place(MATMUL, self, other)

    def __and__(self, other): return binary(AND, self, other)
    def __rand__(self, other): return reflected(AND, other, self)
    def __iand__(self, other): return in_place(AND, self, other)

    def __or__(self, other): return binary(OR, self, other)
    def __ror__(self, other): return reflected(OR, other, self)
    def __ior__(self, other): return in_place(OR, self, other)

    def __xor__(self, other): return binary(XOR, self, other)
    def __rxor__(self, other): return reflected(XOR, other, self)
    def __ixor__(self, other): return in_place(XOR, self, other)

    def __lshift__(self, other): return binary(LSHIFT, self, other)
    def __rlshift__(self, other): return reflected(LSHIFT, other, self)
    def __ilshift__(self, other): return in_place(LSHIFT, self, other)

    def __rshift__(self, other): return binary(RSHIFT, self, other)
    def __rrshift__(self, other): return reflected(RSHIFT, other, self)
    def __irshift__(self, other): return in_place(RSHIFT, self, other)

    def __neg__(self): return unary(NEG, self)
    def __pos__(self): return unary(POS, self)
    def __abs__(self): return unary(ABS, self)
    def __invert__(self): return unary(INVERT, self)

    def __richcmp__(self, other, int comparison): return compare(self, other, comparison)

    # A library that cannot hold a tracked array is asked to leave mixed operations to us.

    @property
    def __array_priority__(self):
        return 0.0 if level_of(self, None) is None else TRACKED_PRIORITY

    @property
    def _baseclass(self):
        return numpy.ndarray

    @property
    def __pandas_priority__(self):
        return 0 if level_of(self, None) is None or pandas_works_in_place() else TRACKED_PRIORITY

    # The protocols by which other libraries read an array.

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        view = host_view(self, "the buffer protocol")
        if flags & PyBUF_FORMAT and not survives(view, through_buffer):
            raise BufferError(f"a buffer's format cannot describe dtype {self.dtype}")
        if caller_needs_own_view(self):
            raise BufferError("this caller must use __array__")
        export_buffer(self, view, buffer, flags)

    def __releasebuffer__(self, Py_buffer* buffer):
        Py_DECREF(<object>buffer.internal)

    @property
    def __array_interface__(self):
        view = shared_view(self, "__array_interface__")
        if not survives(view, through_interface):
            raise AttributeError(f"__array_interface__ cannot describe dtype {self.dtype}")
        hold(self, "pin", view)
        return view.__array_interface__

    @property
    def __array_struct__(self):
        view = shared_view(self, "__array_struct__")
        if not holds_numbers(view):
            raise AttributeError(f"__array_struct__ is not offered for dtype {self.dtype}")
        hold(self, "pin", view)
        return view.__array_struct__

    def __array__(self, dtype=None, /, *, copy=None):
        if copy is False and not on_cpu(self):
            raise ValueError(f"an array on {self.device} cannot reach NumPy without a copy")
        return converted(export(self, "conversion to NumPy"), dtype, copy)

    def __array_finalize__(self, parent):
        pass

    def __array_wrap__(self, array, context=None, return_scalar=False, /):
        return wrap(numpy_ndarray.__array_wrap__(self.view, to_numpy(array), None, return_scalar))

    def __array_ufunc__(self, function, method, /, *inputs, **kwargs):
        return run_numpy_ufunc(function, method, inputs, kwargs)

    def __array_function__(self, func, types, args, kwargs):
        return run_numpy_function(self, func, types, args, kwargs)

    def __array_namespace__(self, /, *, api_version=None):
        return upper.array_namespace(api_version)

    def __dlpack__(self, /, *, stream=None, max_version=None, dl_device=None, copy=None):
        options = {"stream": stream, "max_version": max_version, "dl_device": dl_device, "copy": copy}
        if on_cpu(self):
            return export(self, "DLPack export").__dlpack__(**options)
        refuse_derivative(self, "DLPack export")
        return upper.exchange.dlpack(self, **options)

    def __dlpack_device__(self):
        return self.view.__dlpack_device__() if on_cpu(self) else upper.exchange.dlpack_device(self)

    @property
    def __cuda_array_interface__(self):
        if on_cpu(self):
            raise AttributeError("an array on the CPU has no __cuda_array_interface__")
        refuse_derivative(self, "__cuda_array_interface__")
        return upper.exchange.cuda_array_interface(self)

    def __copy__(self):
        return duplicate(self)

    def __deepcopy__(self, memo):
        if is_plain(self):
            return derived(wrap(copy.deepcopy(peek(self), memo)), self)
        return duplicate(self)

    def __reduce__(self):
        # A pickle names only arrayx.asarray and NumPy's own format, so it outlives this class.
        return op_named("asarray"), (export(self, "pickling"),)

    def __reduce_ex__(self, protocol):
        if protocol >= 5 and not self.flags.forc:
            # Later NumPys write dense but permuted axes in a form that NumPy 2.1 cannot read.
            order = numpy.argsort(self.strides)[::-1]
            dense = self.transpose(order.tolist())
            if dense.flags.c_contiguous:
                return op_named("transpose"), (dense, order.argsort().tolist())
        return self.__reduce__()

    def __setstate__(self, state):
        host_view(self, "__setstate__").__setstate__(state)


# Programs tell a number from an array by these, with `hasattr` or with `collections.abc`.
cdef frozenset COLLECTION_METHODS = frozenset(("__contains__", "__iter__", "__len__"))


@cython.no_gc
@cython.auto_pickle(False)
cdef class Scalar(ndarray):
    """Stands for a NumPy scalar that is tracked or on a device: 0-d, immutable, hashable."""

    def __getattribute__(self, name):
        if name in COLLECTION_METHODS:
            raise AttributeError(f"a {self.dtype} scalar has no attribute {name!r}")
        return PyObject_GenericGetAttr(self, name)

    def __hash__(self):
        return hash(read(self, "hash()")[()])

    def __richcmp__(self, other, int comparison):
        return compare(self, other, comparison)

    def __setitem__(self, key, value):
        raise TypeError(f"a {self.dtype} scalar does not support item assignment")

    # One that was only deferred is shown, copied and saved as NumPy's.

    def __repr__(self):
        return repr(peek(self)[()]) if is_plain(self) else ndarray.__repr__(self)

    def __deepcopy__(self, memo):
        return peek(self)[()] if is_plain(self) else duplicate(self)

    def __reduce__(self):
        return peek(self)[()].__reduce__() if is_plain(self) else ndarray.__reduce__(self)

    def is_integer(self):
        """Whether the value is a whole number."""
        return peek(self)[()].is_integer()

    def as_integer_ratio(self):
        """The value as a numerator and a positive denominator."""
        return read(self, "as_integer_ratio()").item().as_integer_ratio()

    @property
    def numerator(self):
        return peek(self)[()].numerator

    @property
    def denominator(self):
        return self.dtype.type().denominator

    def bit_count(self):
        """The number of ones in the binary form of the magnitude."""
        return peek(self)[()].bit_count()

    def __conform__(self, protocol):
        # Without this, sqlite3 would store the bytes of its buffer.
        return read(self, "a database parameter")[()]


cdef object rounded(ndarray array, direction):
    """`math.floor` or `math.ceil`, which take any other array as a float."""
    if not acts_as_scalar(array):
        return direction(float(array))
    return int((numpy.floor if direction is math.floor else numpy.ceil)(peek(array)))


cdef object hold(ndarray array, str role, value):
    """Keep the first value that is given for a role, and return that."""
    if array.extras is None:
        array.extras = {}
    return array.extras.setdefault(role, value)


cdef inline bint repeats(ndarray count, other) except -1:
    """Whether their product is Python's repetition of a sequence, as with NumPy's integers."""
    return (
        acts_as_scalar(count) and cnp.PyArray_ISINTEGER(count.view)
        and isinstance(other, (list, tuple, str, bytes))
    )


cdef object converted(source, dtype, copy):
    """What `__array__` gives. NumPy 2.1's takes a dtype of None to mean float64."""
    return source.__array__(copy=copy) if dtype is None else source.__array__(dtype, copy=copy)


cdef object transposed(cnp.ndarray view):
    cdef npy_intp shape[2]
    cdef npy_intp strides[2]
    if view.ndim != 2:
        return cnp.PyArray_Transpose(view, NULL)
    shape[:], strides[:] = [view.shape[1], view.shape[0]], [view.strides[1], view.strides[0]]
    return new_view(view, 2, shape, strides, view.data)


cdef object part_of(ndarray array, str name):
    cdef PyObject* argument = <PyObject*>array
    if array.is_standard and not (name == "real" and is_real(array.view)):
        return derived(to_standard(part_of(<ndarray>ordinary(array), name)), array)
    if type(array) is Scalar or not is_plain(array):
        return op_named(name)(array)
    if holds_numbers(array.view) and cnp.PyArray_ISCOMPLEX(array.view):
        return wrap_view(new_part(array.view, name == "imag"), array)
    if name == "real" and is_real(array.view):
        return array
    return wrap_result(getattr(peek(array), name), &argument, 1)
