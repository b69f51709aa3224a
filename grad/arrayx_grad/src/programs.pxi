# Traced formulas, and the interpreter that runs them on NumPy's inner loops. See `tracing.py`.

cdef extern from "sweeps.h":
    void sweep "ax_sweep" (bint adds, int itemsize, short* shape, char* to, int* to_strides,
                           char* source, int* source_strides)
    int size_of "ax_sweep_size" (short* shape)


# NumPy 2.5's Cython declarations lack this field.
cdef extern from *:
    "#define ax_loop_types(function) (((PyUFuncObject *)(function))->types)"
    const char* loop_types "ax_loop_types" (cnp.ufunc function)


cdef enum:
    AXES = 4  # of a small array. One with fewer starts with axes of length 1 and stride 0.
    SMALL_SIZE = 1024
    MAX_STEPS = 7
    # Registers: the cotangent, two operands, the result, and then each step's.
    COTANGENT = 0
    RESULT = 3
    TEMPORARIES = 4
    NUMBER = -1


ctypedef void (*Loop)(char** args, const npy_intp* lengths, const npy_intp* steps, void* data) noexcept nogil


cdef struct Small:
    char* data
    int strides[AXES]
    short shape[AXES]
    int ndim


cdef union Number:
    double wide
    float narrow


cdef struct Operand:
    int register, ndim
    int axes[AXES]  # of the register, or -1
    Number number


cdef struct Step:
    Loop loop
    void* data
    int inputs
    bint contracts
    Operand operands[2]


cdef struct Program:
    bint exists, is_traced
    int count
    int needs  # a bit for each register
    Step steps[MAX_STEPS]
    Operand term


@cython.final
cdef class Derivative:
    """The programs of one op for one dtype; and unless it is pointwise, for one choice of axes."""

    cdef object op
    cdef Rule rule
    cdef dict parameters
    cdef Py_ssize_t variant
    cdef bint is_pointwise, is_by_rank
    cdef int operands
    cdef Program programs[2]


cdef dict DERIVATIVES = {}
cdef PyObject* recent_derivatives[256]


cdef inline Derivative derivative_of(op, Py_ssize_t variant):
    """None if there is none yet."""
    cdef size_t slot = ((<size_t><PyObject*>op + variant) * <uint64_t>0x9E3779B97F4A7C15ULL) >> 56
    cdef PyObject* found = recent_derivatives[slot]
    if found == NULL or (<Derivative>found).op is not op or (<Derivative>found).variant != variant:
        found = recent_derivatives[slot] = PyDict_GetItem(DERIVATIVES, (id(op), variant))
    return None if found == NULL else <Derivative>found


cdef Derivative new_derivative(op, Py_ssize_t variant, cnp.dtype dtype, list shapes, dict parameters):
    """With no `shapes`, only a pointwise rule is traced."""
    cdef Derivative made = Derivative.__new__(Derivative)
    made.op, made.variant, made.rule, made.parameters = op, variant, rule_for(op), parameters and dict(parameters)
    made.is_by_rank, made.operands = op.row.name in tracing.BY_RANK, len(made.rule.pulls)
    made.is_pointwise = type(op) is ufunc and op.signature is None and op.nin == made.operands <= 2
    if made.is_pointwise:
        shapes = [(2,)] * (made.operands + 1)
    cdef Py_ssize_t before = hide(PY_SSIZE_T_MAX)
    try:
        for position in range(made.operands if shapes else 0):
            if (formula := made.rule.pulls[position]) is not None:
                made.programs[<int>position].exists = True
                if (trace := tracing.trace(formula, position, dtype, shapes, parameters)) is not None:
                    assemble(&made.programs[<int>position], trace, formula, dtype, made.is_pointwise)
    finally:
        hide(before)
    return DERIVATIVES.setdefault((id(op), variant), made)


cdef int assemble(Program* program, trace, Formula formula, cnp.dtype dtype, bint is_pointwise) except -1:
    cdef cnp.ufunc function
    cdef Step* step
    cdef int index, slot
    if len(trace.steps) > MAX_STEPS:
        return 0
    for function, values in trace.steps:
        step, program.count = &program.steps[program.count], program.count + 1
        step.inputs, step.contracts = function.nin, function is numpy.matmul
        for index in range(function.ntypes):
            if all([loop_types(function)[index * function.nargs + slot] == dtype.type_num for slot in range(function.nargs)]):
                step.loop = <Loop><void*>function.functions[index]
                step.data = NULL if function.data == NULL else function.data[index]
                break
        if step.loop == NULL or step.inputs > 2 or function.nout > 1:
            return 0
        if (<object>function).signature is not None and (is_pointwise or not step.contracts):
            return 0
        for slot in range(step.inputs):
            assemble_operand(&step.operands[slot], values[slot], dtype)
    assemble_operand(&program.term, trace.term, dtype)
    for need in formula.needs:
        if type(need) is int and need >= OUT:
            program.needs |= 1 << (RESULT if need == OUT else <int>need + 1)
    program.is_traced = True
    return 0


cdef int assemble_operand(Operand* operand, value, cnp.dtype dtype) except -1:
    axes = () if type(value) is float else value.axes
    operand.register, operand.ndim = NUMBER if type(value) is float else value.register, len(axes)
    for axis, source in enumerate((None,) * (AXES - len(axes)) + axes):
        operand.axes[<int>axis] = -1 if source is None else AXES + source
    if type(value) is float:
        set_number(<char*>&operand.number, value, dtype.itemsize)
    return 0


cdef inline void set_number(char* address, double value, int itemsize) noexcept:
    if itemsize == sizeof(double):
        (<double*>address)[0] = value
    else:
        (<float*>address)[0] = <float>value


cdef inline void set_dense_strides(short* shape, int* strides, int itemsize) noexcept:
    cdef int axis
    for axis in range(AXES - 1, -1, -1):
        strides[axis] = itemsize if shape[axis] > 1 else 0
        itemsize *= shape[axis]


cdef inline char* run_pointwise(Program* program, char** data, npy_intp* strides, npy_intp size, int itemsize,
                                char* scratch, bint* is_uniform) noexcept:
    """Each register is a dense run of `size` elements, or with stride 0 one element. Gives the term."""
    cdef Step* step
    cdef char* args[3]
    cdef npy_intp steps[3]
    cdef npy_intp length
    cdef int index, slot, register
    for index in range(program.count):
        step, length = &program.steps[index], 1
        for slot in range(step.inputs):
            register = step.operands[slot].register
            args[slot] = <char*>&step.operands[slot].number if register == NUMBER else data[register]
            steps[slot] = 0 if register == NUMBER else strides[register]
            length = size if steps[slot] else length
        args[step.inputs], steps[step.inputs] = scratch, itemsize
        data[TEMPORARIES + index], strides[TEMPORARIES + index] = scratch, itemsize if length > 1 else 0
        step.loop(args, &length, steps, step.data)
        scratch += (length * itemsize + 127) & ~63  # some of NumPy's loops take neighbours to overlap
    register = program.term.register
    is_uniform[0] = register == NUMBER or strides[register] == 0
    return <char*>&program.term.number if register == NUMBER else data[register]


cdef inline void view_register(Operand* operand, Small* registers, Small* view) noexcept:
    cdef int axis, source
    view.data = <char*>&operand.number if operand.register == NUMBER else registers[operand.register].data
    view.ndim = operand.ndim
    for axis in range(AXES):
        source = operand.axes[axis]
        view.shape[axis] = 1 if source < 0 else registers[operand.register].shape[source]
        view.strides[axis] = 0 if source < 0 else registers[operand.register].strides[source]


cdef void run_by_rank(Program* program, Small* registers, int itemsize, char* scratch, Small* term) noexcept:
    """No step's result is larger than an operand of the op."""
    cdef Small views[2]
    cdef Small* out
    cdef Step* step
    cdef int index, slot
    for index in range(program.count):
        step, out = &program.steps[index], &registers[TEMPORARIES + index]
        for slot in range(2):
            view_register(&step.operands[min(slot, step.inputs - 1)], registers, &views[slot])
        out.data = scratch
        if step.contracts:
            run_product(step, &views[0], &views[1], out, itemsize)
        else:
            run_broadcast(step, &views[0], &views[1], out, itemsize)
        scratch += (size_of(out.shape) * itemsize + 127) & ~63
    view_register(&program.term, registers, term)


cdef void run_product(Step* step, Small* a, Small* b, Small* out, int itemsize) noexcept:
    cdef npy_intp rows = a.shape[2], columns = b.shape[3] if b.ndim == 2 else 1
    cdef char* args[3]
    cdef npy_intp lengths[4]
    cdef npy_intp steps[9]
    args[:] = [a.data, b.data, out.data]
    lengths[:] = [1, rows, a.shape[3], columns]
    steps[:] = [
        0, 0, 0,
        a.strides[2], a.strides[3],
        b.strides[AXES - b.ndim], b.strides[3] if b.ndim == 2 else 0,
        columns * itemsize, itemsize,
    ]
    step.loop(args, lengths, steps, step.data)
    out.shape[:] = [1, 1, rows if b.ndim == 2 else 1, columns if b.ndim == 2 else rows]
    set_dense_strides(out.shape, out.strides, itemsize)


cdef void run_broadcast(Step* step, Small* a, Small* b, Small* out, int itemsize) noexcept:
    cdef char* args[3]
    cdef npy_intp steps[3]
    cdef npy_intp length, i, j, k
    for i in range(AXES):
        out.shape[i] = max(a.shape[i], b.shape[i])
    set_dense_strides(out.shape, out.strides, itemsize)
    length, steps[0], steps[1] = out.shape[3], a.strides[3], b.strides[3]
    steps[step.inputs] = itemsize
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                args[0], args[1] = row_of(a, i, j, k), row_of(b, i, j, k)
                args[step.inputs] = row_of(out, i, j, k)
                step.loop(args, &length, steps, step.data)


cdef inline char* row_of(Small* array, npy_intp i, npy_intp j, npy_intp k) noexcept:
    return array.data + i * array.strides[0] + j * array.strides[1] + k * array.strides[2]
