# Callable table rows. A call on plain CPU arrays tries the CPU backend's shortcut, then
# NumPy's own function; every other call goes to `dispatch`.

cdef enum:
    FEW_ARGUMENTS = 8


cdef enum Keeps:
    KEEPS_NONE
    KEEPS_ANY
    KEEPS_CONTIGUOUS
    KEEPS_REAL


cdef dict ROWS = {}
cdef dict ROW_FOR_NUMPY = {}
# What arrayx's packages use of an op. None of it is public, so `dir` leaves it out.
cdef set OP_INTERNALS = {"always_dispatch", "draws", "on_host", "receiver", "reference", "set_shortcut"}


cdef class UfuncShortcut:
    """A faster route to one ufunc's result, on NumPy arrays and scalars."""

    cdef object apply(self, first, second, out):
        """The result, or NotImplemented. `second` and `out` may be None."""
        return NotImplemented


cdef Py_ssize_t numpy_calls = 0


cdef void count_numpy_call() noexcept:
    global numpy_calls
    numpy_calls += 1


def calls_to_numpy():
    """How many calls no shortcut has taken. The results are the same, so tests need this to tell."""
    return numpy_calls


@cython.auto_pickle(False)
cdef class Op:
    """A function that takes and returns arrayx arrays."""

    cdef void* vectorcall
    cdef dict __dict__
    cdef object __weakref__
    cdef readonly object row
    """Its entry in the table of operations."""
    cdef readonly object reference
    cdef object implementation  # `reference` without its search for overrides
    cdef object shortcut
    cdef Py_ssize_t shortcut_required, shortcut_positional, shortcut_min_bytes
    cdef tuple shortcut_keywords
    cdef Py_ssize_t first_out, passes_on
    cdef bint takes_device, wraps_result, allocates, writes, lends, is_canonical, fuses, is_only_a_body
    cdef bint calls_back
    cdef Keeps keeps
    cdef object body
    cdef public bint draws
    cdef public bint always_dispatch
    # If set, NumPy's function gets this attribute of the first argument in its place.
    cdef public str receiver

    def __cinit__(self):
        self.vectorcall = <void*>call_op

    def __init__(self, row, reference):
        self.row = row
        self.reference = reference
        self.implementation = getattr(reference, "_implementation", reference)
        self.first_out, self.passes_on = row.first_out, row.passes_on
        self.takes_device = row.takes_device
        self.allocates = not (row.view_of or row.writes)
        self.writes, self.lends, self.is_canonical = bool(row.writes), row.lends, row.is_canonical
        self.body, self.fuses, self.calls_back = row.body, row.is_offered_to_jit, row.calls_back
        self.is_only_a_body = reference is None and self.body is not None and row.first_out < 0
        self.keeps = <Keeps><int>("", "any", "contiguous", "real").index(row.keeps)
        self.wraps_result = row.returns_arrays

    def set_shortcut(self, function, Py_ssize_t min_bytes=0):
        """Try `function` on NumPy operands first, for calls that fit its signature.

        It returns NotImplemented to pass a call on to NumPy. It is skipped if the array
        arguments have fewer than `min_bytes` in all.
        """
        code = function.__code__
        self.shortcut, self.shortcut_min_bytes = function, min_bytes
        self.shortcut_positional = code.co_argcount
        self.shortcut_required = code.co_argcount - len(function.__defaults__ or ())
        self.shortcut_keywords = code.co_varnames[
            max(code.co_posonlyargcount, self.shortcut_required)
            : code.co_argcount + code.co_kwonlyargcount
        ]

    def on_host(self, *args, **kwargs):
        """Run on the CPU whatever the default device is. Every operand must be plain."""
        cdef tuple flat = args + tuple(kwargs.values())
        keywords = tuple(kwargs)
        return run_op(self, tuple_items(flat), len(args), keywords or None, False)

    def __call__(self, *args, **kwargs):
        return PyVectorcall_Call(self, args, <PyObject*>kwargs)

    @property
    def __signature__(self):
        return inspect.signature(self.__wrapped__)

    def __eq__(self, other):
        # Overrides are handed NumPy's function, and look it up in tables keyed by ours.
        return self is other or (other is not None and self.reference is other)

    def __hash__(self):
        return object.__hash__(self) if self.reference is None else hash(self.reference)

    def __dir__(self):
        return {*object.__dir__(self), "row"} - OP_INTERNALS

    def __reduce__(self):
        return self.__qualname__

    def __repr__(self):
        return f"<function {self.__module__}.{self.__qualname__}>"


@cython.final
@cython.auto_pickle(False)
cdef class Method(Op):
    """An op that binds to the object it is read from."""

    def __get__(self, instance, owner):
        return self if instance is None else MethodType(self, instance)

    @property
    def __signature__(self):
        signature = inspect.signature(self.__wrapped__)
        first, *rest = signature.parameters.values()
        return signature.replace(parameters=[inspect.Parameter("self", first.POSITIONAL_ONLY), *rest])

    def __reduce__(self):
        return getattr, (self.__objclass__, self.__name__)


@cython.final
@cython.auto_pickle(False)
cdef class ufunc(Op):
    """An op that works element by element, with NumPy's ufunc keywords and methods."""

    cdef UfuncShortcut loops
    cdef Py_ssize_t inputs
    cdef bint contracts

    def __cinit__(self):
        self.vectorcall = <void*>call_ufunc
        self.loops = UfuncShortcut()

    def __init__(self, row, reference):
        Op.__init__(self, row, reference)
        self.inputs = self.first_out = reference.nin
        self.contracts = reference.signature is not None

    def set_shortcut(self, UfuncShortcut loops not None):
        self.loops = loops

    @property
    def __class__(self):
        return numpy.ufunc

    @property
    def nin(self):
        """The number of inputs."""
        return self.reference.nin

    @property
    def nout(self):
        """The number of outputs."""
        return self.reference.nout

    @property
    def nargs(self):
        """The number of inputs and outputs."""
        return self.reference.nargs

    @property
    def ntypes(self):
        """The number of entries in `types`."""
        return self.reference.ntypes

    @property
    def types(self):
        """The dtypes of each loop, as in "dd->d"."""
        return self.reference.types

    @property
    def identity(self):
        """What a reduction of no elements gives, or None."""
        return self.reference.identity

    @property
    def signature(self):
        """The core axes of a generalised ufunc, or None."""
        return self.reference.signature

    @property
    def resolve_dtypes(self):
        """NumPy's method that finds the dtypes which a call would use."""
        return self.reference.resolve_dtypes

    def __repr__(self):
        return repr(self.reference)


cdef inline bint is_kept(Keeps keeps, value) noexcept:
    if type(value) is not ndarray:
        return False
    cdef cnp.ndarray view = (<ndarray>value).view
    if keeps == KEEPS_CONTIGUOUS:
        return view.ndim > 0 and cnp.PyArray_IS_C_CONTIGUOUS(view)
    return keeps == KEEPS_ANY or is_real(view)


cdef object call_op(Op op, PyObject** args, size_t flagged_count, PyObject* keywords):
    cdef Py_ssize_t count = PyVectorcall_NARGS(flagged_count)
    if op.keeps and count == 1 and keywords == NULL and is_kept(op.keeps, <object>args[0]):
        return <object>args[0]
    return run_op(op, args, count, None if keywords == NULL else <tuple>keywords, True)


cdef object call_ufunc(ufunc op, PyObject** args, size_t flagged_count, PyObject* keywords):
    cdef Py_ssize_t count = PyVectorcall_NARGS(flagged_count)
    cdef tuple names = None if keywords == NULL else <tuple>keywords
    cdef Py_ssize_t total = count if names is None else count + len(names)
    cdef bint only_out = names is None or (total == count + 1 and names[0] == "out")
    if only_out and op.inputs <= count and total <= op.inputs + 1 and (
        default_device_users == 0 or is_array(<object>args[0]) or is_array(<object>args[op.inputs - 1])
    ):
        out = <object>args[op.inputs] if total > op.inputs else None
        second = <object>args[1] if op.inputs == 2 else None
        result = try_loops(op, <object>args[0], second, out)
        if result is NotImplemented and out is None:
            result = try_level(op, <object>args[0], second)
        if result is not NotImplemented:
            return result
    return run_op(op, args, count, names, True)


cdef inline object bare_operand(value):
    """The view of a plain array; anything else is for the shortcut to accept or decline."""
    if is_array(value) and is_plain(<ndarray>value):
        return (<ndarray>value).view
    return value


cdef inline bint is_operand(value) noexcept:
    if is_array(value) or is_python_number(value) or is_double(value):
        return True
    return is_number_array(value) or isinstance(value, NUMBER_SCALARS) or type(value) is complex


cdef object try_level(ufunc op, first, second):
    """Hand a call with no options to the level that tracks an operand, if there is one."""
    if default_device_users and (is_bound_to_cpu(first) or is_bound_to_cpu(second)):
        return NotImplemented
    cdef Level level = level_of(second, level_of(first, None))
    if level is None or not op.is_canonical or not is_operand(first):
        return NotImplemented
    if op.inputs == 1:
        return level.process(op, (first,), None)
    if not is_operand(second) or is_left_on_cpu(first, second) or is_left_on_cpu(second, first):
        return NotImplemented
    return level.process(op, (first, second), None)


cdef inline object try_loops(ufunc op, first, second, out):
    if default_device_users and out is None and (is_bound_to_cpu(first) or is_bound_to_cpu(second)):
        if not (has_chosen_place(first) or has_chosen_place(second)):
            return NotImplemented  # the result belongs on the default device
    if recorder_count and op.fuses and is_worth_offering(first, second, out, op.contracts):
        if level_of(out, level_of(second, level_of(first, None))) is not None:
            return NotImplemented
        if type(out) is ndarray and writes_are_watched():
            announce_write(<ndarray>out)
        result = (<object>this_thread.recorder).apply(op, (first, second)[: op.inputs], out)
        if result is not NotImplemented:
            return result
    if type(out) is ndarray:
        before_write(<ndarray>out)
    elif out is not None and (is_array(out) or live_levels or claim_count):
        return NotImplemented
    result = op.loops.apply(bare_operand(first), bare_operand(second), bare_operand(out))
    if result is NotImplemented:
        return result
    if out is not None:
        return out
    return wrap_view(result, None) if is_exact_numpy(result) else result


cdef object run_op(Op op, PyObject** args, Py_ssize_t count, tuple keywords, bint may_detour):
    cdef Py_ssize_t position, total = count if keywords is None else count + len(keywords)
    if op.is_only_a_body and not (devices_are_used or default_device_users or op.takes_device):
        return PyObject_Vectorcall(op.body, args, count, NULL if keywords is None else <PyObject*>keywords)
    if recorder_count and op.fuses and may_detour and type(op) is not ufunc and has_worthy_argument(args, count):
        result = detour(op, args, count, keywords, to_jit=True)
        if result is not NotImplemented:
            return result
    cdef Survey survey = new_survey(op.lends)
    cdef PyObject* few[FEW_ARGUMENTS]
    cdef PyObject** bare = few
    held = None  # owns what `bare` points to, apart from the arguments and their views
    if total > FEW_ARGUMENTS:
        held = bytearray(total * sizeof(PyObject*))
        bare = <PyObject**><char*>held
    for position in range(total):
        if position == 0 and op.receiver is not None:
            value = getattr(<object>args[0], op.receiver, <object>args[0])
        elif op.passes_on <= position < count:
            value = <object>args[position]
            survey.special |= level_of(value, None) is not None
        else:
            value = unwrap(<object>args[position], &survey, 0)
        bare[position] = <PyObject*>value
        if bare[position] != args[position] and type(<object>args[position]) is not ndarray:
            held = (held, value) if held is not None else value

    cdef bint has_out = op.first_out >= 0 and (
        (count > op.first_out and args[op.first_out] != <PyObject*>None)
        or (keywords is not None and "out" in keywords)
    )
    if op.draws and live_levels:
        announce_draw()
    if survey.duck and may_detour:
        result = duck_arrays().call(op, *as_arguments(args, count, keywords))
        if result is not NotImplemented:
            return result
    elif may_call_tracked_code(op, &survey):
        return PyObject_Vectorcall(op.body, args, count, NULL if keywords is None else <PyObject*>keywords)
    if survey.special and not (survey.device or has_out or default_device_users):
        if op.body is not None and type(op) is not ufunc and (keywords is None or "device" not in keywords):
            return PyObject_Vectorcall(op.body, args, count, NULL if keywords is None else <PyObject*>keywords)
    if survey.special or may_detour and (
        op.always_dispatch
        or (default_device_users > 0 and not survey.arrayx)
        or (op.takes_device and keywords is not None and "device" in keywords)
        or (op.takes_device and survey.foreign and count > 0 and is_on_another_device(op, <object>args[0]))
    ):
        return detour(op, args, count, keywords, to_jit=False)

    if (op.writes or has_out) and (writes_are_watched() or claim_count):
        announce_writes(op, *as_arguments(args, count, keywords))
    cdef PyObject* names = NULL if keywords is None else <PyObject*>keywords
    result = NotImplemented
    if op.shortcut is not None and not survey.foreign and fits_shortcut(op, bare, count, keywords):
        result = PyObject_Vectorcall(op.shortcut, bare, count, names)
    if result is NotImplemented:
        if op.allocates:
            release_spare_blocks()
        count_numpy_call()
        function = op.reference if survey.foreign else op.implementation
        if type(op) is Method and count and type(<object>args[0]) is Scalar:
            function = getattr(type(<object>bare[0]), op.__name__)  # it is NumPy's scalar by now
        try:
            result = PyObject_Vectorcall(function, bare, count, names)
        except ValueError as error:
            if not (survey.foreign and rejects_our_array(error)):
                raise
            shielded = shield_array_likes([<object>bare[position] for position in range(total)])
            result = PyObject_Vectorcall(function, tuple_items(shielded), count, names)
    if not op.wraps_result:
        return result
    if has_out or (op.first_out >= 0 and count > op.first_out):
        return adopt_outputs(op, result, args, count, keywords)
    result = adopt(result, args, total)
    return at_default_device(result, &survey) if may_detour else result


cdef inline bint may_call_tracked_code(Op op, Survey* survey) noexcept:
    """Whether NumPy's own function would not do, as a callback may close over a tracked value."""
    return op.calls_back and this_thread.innermost != NULL and not (survey.device or survey.duck)


cdef bint is_on_another_device(Op op, value) except -1:
    if op.row.name == "from_dlpack":
        return exchange.is_on_a_foreign_device(value)
    return has_cuda_interface(value)


cdef object adopt_outputs(Op op, result, PyObject** args, Py_ssize_t count, tuple keywords):
    """Like `adopt`, but a plain NumPy array given as `out` comes back as itself."""
    cdef Py_ssize_t position, total = count if keywords is None else count + len(keywords)
    cdef list outputs = [<object>args[position] for position in range(op.first_out, count)]
    if keywords is not None and "out" in keywords:
        out = <object>args[count + keywords.index("out")]
        outputs.extend(out if type(out) is tuple else (out,))
    for out in outputs:
        if out is result:
            return result
    wrapped = adopt(result, args, total)
    if type(result) is tuple and len(outputs) == len(result):
        return tuple([new if out is None else out for out, new in zip(outputs, wrapped)])
    return wrapped


cdef bint fits_shortcut(Op op, PyObject** args, Py_ssize_t count, tuple keywords) except -1:
    cdef Py_ssize_t position, nbytes = 0
    if not op.shortcut_required <= count <= op.shortcut_positional:
        return False
    if keywords is not None:
        for name in keywords:
            if name not in op.shortcut_keywords:
                return False
    for position in range(count if op.shortcut_min_bytes else 0):
        if is_exact_numpy(<object>args[position]):
            nbytes += cnp.PyArray_NBYTES(<cnp.ndarray>args[position])
    return nbytes >= op.shortcut_min_bytes


cdef tuple as_arguments(PyObject** args, Py_ssize_t count, tuple keywords):
    cdef Py_ssize_t position
    positional = tuple([<object>args[position] for position in range(count)])
    return positional, {name: <object>args[count + position] for position, name in enumerate(keywords or ())}


cdef object detour(Op op, PyObject** args, Py_ssize_t count, tuple keywords, bint to_jit):
    """Hand a call to the level that follows an operand, or else to `jit` or to `dispatch`."""
    positional, named = as_arguments(args, count, keywords)
    cdef Level level = level_among(positional, None) if op.is_canonical and type(op) is not ufunc else None
    if level is not None:
        return level.process(op, positional, named)
    return (<object>this_thread.recorder).call(op, positional, named) if to_jit else dispatch(op, positional, named)


def announce_writes(Op op, args, kwargs):
    for array in op.row.written(args, kwargs):
        if is_array(array) or is_exact_numpy(array):
            before_write(<ndarray>wrap(array))


def register(Op op):
    """Make `op` the row that its name, and NumPy's function, stand for."""
    ROWS[op.row.name] = op
    # A private primitive may run on a public function of NumPy's, but does not take its arguments.
    if op.reference is not None and (op.row.public or type(op) is ufunc):
        ROW_FOR_NUMPY.setdefault(op.reference, op)


def registered_ops():
    return ROWS


def row_for(function):
    """The op that stands for one of NumPy's functions, or None."""
    return ROW_FOR_NUMPY.get(function)


def add_method(owner, str name, Method method):
    method.__objclass__ = owner
    set_type_entry(owner, name, method)


cdef enable_fast_calls():
    cdef Op sample
    for kind in (Op, Method, ufunc):
        sample = kind.__new__(kind)
        flags = Py_TPFLAGS_METHOD_DESCRIPTOR if kind is Method else 0
        enable_vectorcall(sample, &sample.vectorcall, flags)


def documentation_of(Op op):
    """The docstring under the signature, which `help` shows by itself only for true functions."""
    text = vars(op).get("__doc__")
    if not text or text.lstrip().startswith(f"{op.__name__}("):
        return text
    try:
        parameters = inspect.signature(op).parameters.values()
    except ValueError:  # one of NumPy's compiled functions
        return text
    signature = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return f"{op.__name__}{signature}\n\n{inspect.cleandoc(text)}"


def set_documentation(Op op, text):
    vars(op)["__doc__"] = text


enable_fast_calls()
set_type_entry(Op, "__doc__", property(documentation_of, set_documentation))
