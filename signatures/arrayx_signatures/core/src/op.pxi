# The callable form of a table row: its labels as C fields, and what the CPU backend has for it.

cdef enum Keeps:
    KEEPS_NONE
    KEEPS_ANY
    KEEPS_CONTIGUOUS
    KEEPS_REAL


# What arrayx's packages use of an op. None of it is public, so `dir` leaves it out.
cdef set OP_INTERNALS = {"draws", "forces_body", "on_host", "receiver", "reference"}


cdef class UfuncShortcut:
    """A faster route to one ufunc's result, on NumPy arrays and scalars."""

    cdef object apply(self, first, second, out):
        """The result, or NotImplemented. `second` and `out` may be None."""
        return NotImplemented


@cython.auto_pickle(False)
cdef class Op:
    """A function that takes and returns arrayx arrays."""

    cdef void* vectorcall
    cdef dict __dict__
    cdef object __weakref__
    cdef readonly object row
    """Its entry in the table of operations."""
    cdef object numpys  # the function of NumPy's or SciPy's that it stands for, or None
    cdef object body
    # Copies of the row's labels.
    cdef Py_ssize_t first_out, passes_on, declared_positions
    cdef bint allocates, calls_back, exposes, fuses, inspects, is_canonical, is_on_host
    cdef bint is_private_primitive, reads_dlpack, takes_device, wraps_result, writes
    cdef Keeps keeps
    cdef str reduction  # the primitive that its plain form is, or None
    cdef bint averages
    # What the CPU backend has for it, which `bind` asks for at the first call.
    cdef bint is_bound
    cdef object function        # None for a composite that has only its body
    cdef object implementation  # `function` without NumPy's search for overrides
    cdef object shortcut
    cdef Py_ssize_t shortcut_required, shortcut_positional, shortcut_min_bytes
    cdef tuple shortcut_keywords
    cdef dict plans  # for devices, by key; None if its calls are never the same twice
    cdef public bint draws
    # For tests: run the body on plain arrays too.
    cdef public bint forces_body
    # If set, NumPy's function gets this attribute of the first argument in its place.
    cdef public str receiver

    def __cinit__(self):
        self.vectorcall = <void*>call_op

    def __init__(self, row, numpys):
        self.row, self.numpys, self.body = row, numpys, row.body
        self.first_out, self.passes_on = row.first_out, row.passes_on
        self.declared_positions = row.declared_positions
        self.allocates, self.writes = not (row.view_of or row.writes), bool(row.writes)
        self.calls_back, self.exposes, self.fuses = row.calls_back, row.exposes, row.is_offered_to_jit
        self.inspects, self.is_canonical, self.is_on_host = row.inspects, row.is_canonical, row.is_on_host
        self.is_private_primitive = row.is_canonical and not row.public
        self.reads_dlpack, self.takes_device = row.reads_dlpack, row.takes_device
        self.keeps = <Keeps><int>("", "any", "contiguous", "real").index(row.keeps)
        self.wraps_result = row.returns_arrays
        self.reduction, self.averages = row.reduction or None, row.averages
        self.plans = {} if row.is_repeatable else None

    @property
    def reference(self):
        """The function that computes it on NumPy's arrays, or None if it has only a body."""
        if not self.is_bound:
            bind(self)
        return self.function

    def on_host(self, *args, **kwargs):
        """Run on the CPU whatever the default device is. Every operand must be plain."""
        cdef tuple flat = args + tuple(kwargs.values()), keywords = tuple(kwargs)
        cdef Call call = new_call(tuple_items(flat), len(args), <PyObject*>keywords)
        return run_op(self, &call, False)

    def __call__(self, *args, **kwargs):
        return PyVectorcall_Call(self, args, <PyObject*>kwargs)

    @property
    def __signature__(self):
        return inspect.signature(self.__wrapped__)

    def __eq__(self, other):
        # Overrides are handed NumPy's function, and look it up in tables keyed by ours.
        return self is other or (other is not None and self.numpys is other)

    def __hash__(self):
        return object.__hash__(self) if self.numpys is None else hash(self.numpys)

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

    def __init__(self, row, numpys):
        Op.__init__(self, row, numpys)
        self.inputs = self.first_out = row.first_out if numpys is None else numpys.nin
        self.declared_positions = self.inputs + (1 if numpys is None else numpys.nout)
        self.contracts = numpys is not None and numpys.signature is not None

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


cdef int bind(Op op) except -1:
    """Ask the CPU backend what it has for the op's row."""
    function, shortcut, op.shortcut_min_bytes = upper.cpu.direct_call(op.row, op.numpys)
    op.function, op.implementation = function, getattr(function, "_implementation", function)
    if type(op) is ufunc:
        (<ufunc>op).loops = shortcut or UfuncShortcut()
        if op.numpys is None:
            ROW_FOR_NUMPY.setdefault(function, op)  # an override is handed the function
    elif shortcut is not None:
        code = shortcut.__code__
        op.shortcut_positional = code.co_argcount
        op.shortcut_required = code.co_argcount - len(shortcut.__defaults__ or ())
        op.shortcut_keywords = code.co_varnames[
            max(code.co_posonlyargcount, op.shortcut_required) : code.co_argcount + code.co_kwonlyargcount
        ]
        op.shortcut = shortcut
    op.is_bound = True
    return 0


def register(Op op):
    """Make `op` the row that its name, and NumPy's function, stand for."""
    ROWS[op.row.name] = op
    # A private primitive may run on a public function of NumPy's, but does not take its arguments.
    if op.numpys is not None and (op.row.public or type(op) is ufunc):
        ROW_FOR_NUMPY.setdefault(op.numpys, op)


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
