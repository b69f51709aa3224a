# Ufuncs, by calling the inner loop that NumPy itself would choose.

cpdef enum:
    TRANSCENDENTAL_COST = 8  # time per element against an addition's


cdef struct Signature:
    Loop loop  # NULL if NumPy has no loop that we can call
    void* data
    char kinds[3]  # the inputs, then the output
    bint resolved


# NumPy 2.5's Cython declarations lack this field, so `function.types` would be Python's list.
cdef extern from *:
    "#define ax_loop_types(function) (((PyUFuncObject *)(function))->types)"
    const char* loop_types "ax_loop_types" (cnp.ufunc function)


cdef int find_loop(cnp.ufunc function, kinds, Signature* signature) except -1:
    """Fill in the loop whose operands have exactly these type numbers, if there is one."""
    cdef int index, slot
    for index in range(function.ntypes):
        if all([loop_types(function)[index * function.nargs + slot] == kinds[slot]
                for slot in range(function.nargs)]):
            signature.loop = <Loop><void*>function.functions[index]
            signature.data = NULL if function.data == NULL else function.data[index]
            for slot in range(min(function.nargs, 3)):
                signature.kinds[slot] = kinds[slot]
            break
    return 0


cdef bint has_unlike_inputs(Iteration* walk) noexcept:
    """Whether two inputs with long rows are laid out differently."""
    cdef int axis
    for axis in range(walk.ndim if walk.ndim > 1 and walk.shape[0] > SHORT_AXIS else 0):
        if walk.strides[axis][0] != walk.strides[axis][1]:
            return True
    return False


cdef bint is_one_run(value, out) noexcept:
    """Whether a loop can read several elements of `value`, and write any `out`, with no gaps."""
    if not cnp.PyArray_Check(value) or cnp.PyArray_SIZE(<cnp.ndarray>value) < 2:
        return False
    cdef int orders = cnp.NPY_ARRAY_C_CONTIGUOUS | cnp.NPY_ARRAY_F_CONTIGUOUS
    orders &= cnp.PyArray_FLAGS(<cnp.ndarray>value)
    if cnp.PyArray_Check(out):
        orders &= cnp.PyArray_FLAGS(<cnp.ndarray>out)
    return orders != 0


TAKES_ANY_STRIDES = ("add", "subtract", "multiply", "divide", "scale", "unscale", "share")


@cython.final
cdef class Elementwise(UfuncShortcut):
    """The shortcut for a ufunc with one or two inputs and one output."""

    cdef cnp.ufunc function
    cdef npy_intp cost
    cdef bint needs_dense_output, may_hoist
    cdef Signature* signatures  # by the type codes of the inputs
    cdef estimated_function estimated[2]  # for float32 and float64

    def __cinit__(self, cnp.ufunc function not None, npy_intp cost=1):
        self.function, self.cost = function, cost
        self.needs_dense_output = function.__name__ not in TAKES_ANY_STRIDES
        # Its loop treats an exponent with no stride specially, and hoisting would make one.
        self.may_hoist = function is not numpy.power
        self.signatures = <Signature*>PyMem_Calloc(TYPE_CODES ** function.nin, sizeof(Signature))
        if self.signatures == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.signatures)

    cdef inline Signature* signature_for(self, int first, int second) except NULL:
        cdef Signature* signature = &self.signatures[first + TYPE_CODES * second]
        if not signature.resolved:
            self.resolve([first, second][: self.function.nin], signature)
            signature.resolved = True
        return signature

    cdef int resolve(self, list codes, Signature* signature) except -1:
        try:
            dtypes = self.function.resolve_dtypes((*[TYPE_FOR_CODE[code] for code in codes], None))
        except TypeError:
            return 0
        kinds = [BFLOAT16 if is_bfloat16(dtype) else dtype.num for dtype in dtypes]
        if cnp.NPY_OBJECT in kinds and max(codes) == WEAK_INT and min(codes) < WEAK_INT:
            # Comparisons take any Python integer. Ours fits the other type, or is declined.
            return self.resolve([min(codes)] * 2, signature)
        if not set(kinds) <= set(SCALAR_KINDS.values()):
            return 0
        if self.function is numpy.power and not is_inexact(kinds[0]):
            return 0  # its loop raises on a negative exponent, which a worker cannot
        find_loop(self.function, kinds, signature)
        if len(set(kinds)) == 1 and is_half(kinds[0]):
            self.prefer_vectors(signature, kinds[0])
        if signature.loop != NULL and len(codes) == 1 and is_real_float(kinds[0]):
            self.prefer_estimates(signature, &self.estimated[kinds[0] == cnp.NPY_DOUBLE])
        return 0

    cdef void prefer_vectors(self, Signature* signature, int kind) noexcept:
        cdef Loop loop = float16_loop(self.function.name)
        if kind == BFLOAT16:
            signature.loop = bfloat16_loop(self.function.name)
            memset(signature.kinds, kind, 3)
        elif loop != NULL and signature.loop != NULL:
            signature.loop, signature.data = loop, <void*>signature.loop

    cdef void prefer_estimates(self, Signature* signature, estimated_function* estimated) noexcept:
        estimated.exact, estimated.exact_data = signature.loop, signature.data
        cdef Loop loop = estimating_loop(self.function.name, signature.kinds[0], estimated)
        if loop != NULL:
            signature.loop, signature.data = loop, estimated

    def estimates(self, dtype):
        """Whether a loop of estimates.h serves this dtype. Tests cannot tell from its results."""
        cdef int kind = numpy.dtype(dtype).num
        return self.signature_for(kind, 0).data == &self.estimated[kind == cnp.NPY_DOUBLE]

    cdef object apply(self, first, second, out):
        cdef Operand a, b
        cdef Iteration walk
        cdef bint binary = self.function.nin == 2
        if not read_operand(first, &a) or (binary and not read_operand(second, &b)):
            return NotImplemented
        cdef Signature* signature = self.signature_for(a.kind, b.kind if binary else 0)
        if signature.loop == NULL:
            return NotImplemented
        if signature.kinds[0] == NPY_HALF and self.cost == TRANSCENDENTAL_COST and not binary:
            if not is_one_run(first, out):
                return NotImplemented  # with AVX-512, the bits depend on whether NumPy buffers it
        start_plan(&walk, signature.loop, signature.data)
        walk.needs_dense_output, walk.may_hoist = self.needs_dense_output, self.may_hoist
        walk.uses_vectors = True
        if not add_operand(&walk, &a, signature.kinds[0]):
            return NotImplemented
        if binary and not add_operand(&walk, &b, signature.kinds[1]):
            return NotImplemented
        cdef bint is_tiny = ITEMSIZE[signature.kinds[0]] <= 2 and walk.casting
        if binary and (is_tiny or signature.kinds[0] == cnp.NPY_BOOL) and has_unlike_inputs(&walk):
            return NotImplemented  # these loops are so quick that NumPy's long buffers pay
        cdef int kind = signature.kinds[walk.operands]
        if out is None:
            return run_into_new(&walk, kind, self.cost, self.function.name)
        cdef int stored = kind
        if kind == cnp.NPY_FLOAT and is_half_array(out) and cast_loop(kind, kind_in(out)) != NULL:
            stored = kind_in(out)
        if not (add_output(&walk, out, stored) and may_write(out, first) and may_write(out, second)):
            return NotImplemented
        if stored != kind:
            cast_output(&walk, kind, stored)
        report(self.function.name, run_plan(&walk, self.cost))
        return out


@cython.final
cdef class Special(UfuncShortcut):
    """The shortcut for one of SciPy's ufuncs, whose loops report errors by calling Python."""

    cdef Elementwise loops
    cdef object reports_errors

    def __cinit__(self, Elementwise loops not None, reports_errors):
        self.loops, self.reports_errors = loops, reports_errors

    cdef object apply(self, first, second, out):
        if not (is_large(first) or is_large(second)) or self.reports_errors():
            return NotImplemented
        return self.loops.apply(first, second, out)


cdef object run_into_new(Iteration* walk, int kind, npy_intp cost, const char* name):
    """Run a walk into a new array, or into a NumPy scalar if it has no axes."""
    cdef Number result
    cdef npy_intp one = 1
    cdef npy_intp steps[MAX_OPERANDS]
    if walk.ndim > 0:
        out = add_new_output(walk, kind, True)
        report(name, run_plan(walk, cost))
        return out
    walk.data[walk.operands], walk.casts[walk.operands] = <char*>&result, NULL
    walk.itemsizes[walk.operands] = ITEMSIZE[kind]
    walk.operands += 1
    if walk.casting:
        report(name, run_plan(walk, cost))
    else:
        take_float_errors()
        memset(steps, 0, sizeof(steps))
        steps[walk.operands - 1] = ITEMSIZE[kind]
        walk.loop(walk.data, &one, steps, walk.loop_data)
        report(name, take_float_errors())
    return new_scalar(type_number(kind), &result)


cdef Elementwise ADD = Elementwise(numpy.add), SUBTRACT = Elementwise(numpy.subtract)
cdef Elementwise MULTIPLY = Elementwise(numpy.multiply), DIVIDE = Elementwise(numpy.divide)
cdef Elementwise SQUARE = Elementwise(numpy.square), SQRT = Elementwise(numpy.sqrt)
cdef Elementwise MAXIMUM = Elementwise(numpy.maximum), MINIMUM = Elementwise(numpy.minimum)
cdef Elementwise AND = Elementwise(numpy.logical_and), OR = Elementwise(numpy.logical_or)
cdef Elementwise NOT_EQUAL = Elementwise(numpy.not_equal)


cdef object compute(Elementwise shortcut, first, second=None, out=None):
    """The ufunc's result, by its shortcut if that applies."""
    result = shortcut.apply(first, second, out)
    if result is NotImplemented:
        count_numpy_call(shortcut.function)
        return shortcut.function(*(first, second)[: shortcut.function.nin], out=out)
    return result


cdef int common_kind(Operand* a, Operand* b) except -2:
    """The type that NumPy promotes two operands to, or -1 if the loops cannot hold it."""
    cdef Signature* signature = (ADD if a.kind == b.kind == BFLOAT16 else MAXIMUM).signature_for(a.kind, b.kind)
    return -1 if signature.loop == NULL else signature.kinds[2]


def rounded_scale(x1, x2, /):
    cdef Operand a, b
    cdef Iteration walk
    if not (read_array(x1, &a) and read_array(x2, &b) and a.kind == b.kind == BFLOAT16 and a.ndim):
        return NotImplemented
    start_plan(&walk, scale_bfloat16, NULL)
    if not (add_operand(&walk, &a, BFLOAT16) and add_operand(&walk, &b, BFLOAT16)):
        return NotImplemented
    out = add_new_output(&walk, BFLOAT16, True)
    run_plan(&walk, 1)
    return out


def where(condition, x, y, /):
    cdef Operand mask, a, b
    cdef Iteration walk
    if not (read_array(condition, &mask) and read_operand(x, &a) and read_operand(y, &b)):
        return NotImplemented
    cdef int kind = common_kind(&a, &b)
    if kind < 0:
        return NotImplemented
    start_plan(&walk, where_loop(ITEMSIZE[kind]), NULL)
    if not (add_operand(&walk, &mask, cnp.NPY_BOOL)
            and add_operand(&walk, &a, kind) and add_operand(&walk, &b, kind)):
        return NotImplemented
    out = add_new_output(&walk, kind, True)
    run_plan(&walk, 1)
    return out


cdef Signature CLIPS[WEAK_INT]

if (clipping := find_ufunc("_core.umath.clip", 4)) is not None:
    for code in SCALAR_KINDS.values():
        find_loop(clipping, [code] * 4, &CLIPS[<int>code])


def clip(a, lower, upper, /):
    cdef Operand x, low, high
    cdef Iteration walk
    if not read_array(a, &x):
        return NotImplemented
    if lower is None or upper is None:
        if not is_inexact(x.kind):
            return NotImplemented  # NumPy drops an integer bound that the type cannot hold
        return MINIMUM.apply(a, upper, None) if lower is None else MAXIMUM.apply(a, lower, None)
    if not (read_operand(lower, &low) and read_operand(upper, &high)):
        return NotImplemented
    if not x.kind == common_kind(&x, &low) == common_kind(&x, &high) or CLIPS[x.kind].loop == NULL:
        return NotImplemented
    start_plan(&walk, CLIPS[x.kind].loop, CLIPS[x.kind].data)
    walk.uses_vectors = True
    if not (add_operand(&walk, &x, x.kind)
            and add_operand(&walk, &low, x.kind) and add_operand(&walk, &high, x.kind)):
        return NotImplemented
    return run_into_new(&walk, x.kind, 1, "clip")
