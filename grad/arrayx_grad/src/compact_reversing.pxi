# The backward pass over compact nodes.
#
# The adjoint of a small block is bare memory, laid out as its shadow, until a general node asks for
# the shadow. A node that meets an adjoint which is more than memory, as under `vmap` or an outer
# derivative, is expanded into a general one.

cdef enum:
    SIZE_CLASSES = 11  # powers of two, from 8 bytes to a small array's most


@cython.final
@cython.no_gc
cdef class BareAdjoints:
    cdef list shadows, frames  # by the index of a block, as is `adjoints`
    cdef char** adjoints       # NULL if it is zero, or is in `shadows`
    cdef char* unused[SIZE_CLASSES]  # linked lists
    cdef char* scratch
    cdef Arena arena

    def __cinit__(self, list shadows, list frames):
        self.shadows, self.frames, self.arena = shadows, frames, Arena.__new__(Arena)
        self.scratch = self.arena.take(MAX_STEPS * (SMALL_SIZE * sizeof(double) + 128))
        self.adjoints = <char**>PyMem_Calloc(len(shadows) + 1, sizeof(char*))
        if self.adjoints == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.adjoints)

    cdef inline Py_ssize_t size_of(self, int index) noexcept:
        return (<Frame>PyList_GET_ITEM(self.frames, index)).size

    cdef inline bint is_zero(self, int index) noexcept:
        cdef PyObject* shadow = PyList_GET_ITEM(self.shadows, index)
        return self.adjoints[index] == NULL and (shadow == <PyObject*>None or (<Shadow>shadow).value is None)

    cdef inline bint is_bare(self, int index) except -1:
        """Whether C may read and write this adjoint."""
        if index < 0 or self.adjoints[index] != NULL or self.is_zero(index):
            return True
        value = (<Shadow>self.shadows[index]).value
        return not is_array(value) or not (keeps_storage(root_of(<ndarray>value)) or is_deferred(value))

    cdef inline char* memory_of(self, int index, bint is_overwritten) except NULL:
        """With `is_overwritten`, an adjoint that is zero need not be cleared."""
        if self.adjoints[index] != NULL:
            return self.adjoints[index]
        cdef Py_ssize_t size = self.size_of(index)
        if size > 8 * SMALL_SIZE or not self.is_zero(index):
            return self.memory_of_shadow(index)
        cdef int kind = size_class(size)
        cdef char* memory = self.unused[kind]
        if memory == NULL:
            memory = self.arena.take(8 << kind)
        else:
            self.unused[kind] = (<char**>memory)[0]
        if not is_overwritten:
            memset(memory, 0, size)
        self.adjoints[index] = memory
        return memory

    cdef char* memory_of_shadow(self, int index) except NULL:
        if self.shadows[index] is None:
            self.shadows[index] = new_shadow(<Frame>self.frames[index])
        cdef ndarray dense = (<Shadow>self.shadows[index]).writable(None)
        announce_write(dense)  # an outer level may have saved it as a constant
        materialize(dense, True, None)
        return dense.view.data

    cdef inline int drop(self, int index) except -1:
        cdef char* memory = self.adjoints[index]
        cdef int kind
        if memory != NULL:
            kind = size_class(self.size_of(index))
            (<char**>memory)[0], self.unused[kind], self.adjoints[index] = self.unused[kind], memory, NULL
        if PyList_GET_ITEM(self.shadows, index) != <PyObject*>None:
            self.shadows[index] = None
        return 0

    cdef int move_to_shadow(self, Edge edge) except -1:
        cdef Shadow shadow = new_shadow(edge.frame)
        cdef ndarray dense = blank_shadow(edge.frame)
        memcpy(dense.view.data, self.adjoints[edge.index], edge.frame.size)
        self.drop(edge.index)
        shadow.value, shadow.owned, self.shadows[edge.index] = dense, True, shadow
        return 0

    cdef inline int add(self, Span* span, short* shape, char* term, int* strides, int itemsize) except -1:
        """Add a term of this shape, summing it over the axes that the span was broadcast along."""
        cdef bint is_first = (
            self.is_zero(span.index) and size_of(shape) == size_of(span.shape) and covers(span, self.size_of(span.index), itemsize)
        )
        sweep(not is_first, itemsize, shape, self.memory_of(span.index, is_first) + span.offset, span.strides, term, strides)
        return 0

    cdef int pull_primitive(self, Compact* node) except -1:
        cdef Small registers[TEMPORARIES + MAX_STEPS]
        cdef char* data[TEMPORARIES + MAX_STEPS]
        cdef npy_intp steps[TEMPORARIES + MAX_STEPS]
        cdef Small term
        cdef int* strides
        cdef Span* span
        cdef bint is_uniform, is_pointwise = (<Derivative>node.derivative).is_pointwise
        cdef int position, size = size_of(node.output.shape)
        for position in range(TEMPORARIES):
            span = &node.inputs[position - 1] if COTANGENT < position < RESULT else &node.output
            data[position] = node.saved[position - 1] if position else self.memory_of(span.index, False)
            if data[position] == NULL:
                continue
            if is_pointwise:
                steps[position] = node.itemsize if size > 1 and size_of(span.shape) > 1 else 0
            else:
                registers[position].data = data[position]
                memcpy(registers[position].shape, span.shape, sizeof(span.shape))
                set_dense_strides(span.shape, registers[position].strides, node.itemsize)
        for position in range(2):
            span = &node.inputs[position]
            if span.index < 0:
                continue
            program = &(<Derivative>node.derivative).programs[position]
            if is_pointwise:
                term.data = run_pointwise(program, data, steps, size, node.itemsize, self.scratch, &is_uniform)
                strides = &NO_STRIDES[0] if is_uniform else &node.output.strides[0]
                self.add(span, node.output.shape, term.data, strides, node.itemsize)
            else:
                run_by_rank(program, registers, node.itemsize, self.scratch, &term)
                self.add(span, span.shape, term.data, term.strides, node.itemsize)
        return self.drop(node.output.index)

    cdef int pull_write(self, Compact* node) except -1:
        cdef Span* target = &node.output
        cdef int strides[AXES]
        cdef double zero = 0
        cdef char* adjoint = self.memory_of(target.index, False) + target.offset
        set_dense_strides(target.shape, strides, node.itemsize)
        sweep(False, node.itemsize, target.shape, self.scratch, strides, adjoint, target.strides)
        if node.creates or (node.mode != ADD_TO and size_of(target.shape) * node.itemsize == self.size_of(target.index)):
            self.drop(target.index)
        elif node.mode == ASSIGN:
            sweep(False, node.itemsize, target.shape, adjoint, target.strides, <char*>&zero, NO_STRIDES)
        if node.inputs[0].index >= 0:
            self.add(&node.inputs[0], target.shape, self.scratch, strides, node.itemsize)
        return 0


cdef int NO_STRIDES[AXES]


cdef inline int size_class(Py_ssize_t size) noexcept:
    cdef int kind = 0
    while (8 << kind) < size:
        kind += 1
    return kind


cdef inline bint covers(Span* span, Py_ssize_t block_size, int itemsize) noexcept:
    """Whether a span is its whole block, in C order."""
    cdef int axis
    for axis in range(AXES - 1, -1, -1):
        if span.shape[axis] > 1 and span.strides[axis] != itemsize:
            return False
        itemsize *= span.shape[axis]
    return itemsize == block_size


cdef inline BareAdjoints bare_adjoints(Reversal reversal, Node run):
    if reversal.bare is None:
        reversal.bare = BareAdjoints.__new__(BareAdjoints, reversal.adjoints, (<CompactStore>run.op).frames)
    return reversal.bare


cdef bint seed_bare(Reversal reversal, Node run, Edge output, cotangent) except -1:
    """The cotangent of a loss needs no shadow. False for any other."""
    if not (is_double(cotangent) and output.place is None and output.frame.memory.ndim == 0):
        return False
    if output.frame.memory.dtype.type_num != cnp.NPY_DOUBLE or output.frame.device is not None:
        return False
    if reversal.find(output) is not None:
        return False
    (<double*>bare_adjoints(reversal, run).memory_of(output.index, True))[0] = cotangent
    return True


cdef int pull_compact(Reversal reversal, Node run) except -1:
    cdef Compact* node = <Compact*>run.last
    cdef Py_ssize_t count = 0
    cdef BareAdjoints bare = bare_adjoints(reversal, run)
    while node != NULL:
        if bare.is_zero(node.output.index):
            pass
        elif not (
            bare.is_bare(node.output.index) and bare.is_bare(node.inputs[0].index)
            and (node.derivative == NULL or bare.is_bare(node.inputs[1].index))
        ):
            reversal.run([expanded(node, bare.frames)], None)
        elif node.derivative == NULL:
            bare.pull_write(node)
        else:
            bare.pull_primitive(node)
        node, count = node.previous, count + 1
        if count % 4096 == 0:
            PyErr_CheckSignals()
    return 0


cdef bint add_few_at(ndarray adjoint, tuple indices, values) except -1:
    """For a short vector of elements, with no level involved."""
    cdef Small terms
    cdef cnp.ndarray target = adjoint.view, index
    cdef npy_intp offsets[SMALL_SIZE]
    cdef npy_intp item, position
    cdef int axis, kind = cnp.PyArray_TYPE(target)
    if any_level_runs() or not is_eager() or len(indices) != target.ndim or type(values) is not ndarray:
        return False
    if not is_real_kind(kind) or not read_small((<ndarray>values).view, kind, &terms) or terms.ndim != 1:
        return False
    if root_of(adjoint).storage is not None or root_of(<ndarray>values).storage is not None:
        return False
    memset(offsets, 0, terms.shape[3] * sizeof(npy_intp))
    for axis in range(target.ndim):
        given = indices[axis]
        if is_array(given) and root_of(<ndarray>given).storage is None:
            given = (<ndarray>given).view
        if not is_number_array(given) or cnp.PyArray_TYPE(index := <cnp.ndarray>given) != cnp.NPY_INTP:
            return False
        if index.ndim != 1 or index.shape[0] != terms.shape[3]:
            return False
        for item in range(terms.shape[3]):
            position = (<npy_intp*>(index.data + item * index.strides[0]))[0]
            position += target.shape[axis] if position < 0 else 0
            if not 0 <= position < target.shape[axis]:
                return False
            offsets[item] += position * target.strides[axis]
    announce_write(adjoint)
    terms.shape[3], count = 1, terms.shape[3]
    for item in range(count):
        sweep(True, cnp.PyArray_ITEMSIZE(target), terms.shape, target.data + offsets[item], NO_STRIDES,
              terms.data + item * terms.strides[3], NO_STRIDES)
    return True


cdef Node expanded(Compact* compact, list frames):
    cdef Node node = Node.__new__(Node)
    cdef Edge edge
    cdef int position
    node.output, node.inputs = edge_of(&compact.output, frames), []
    if compact.derivative == NULL:
        node.kind, node.mode, node.creates = WRITE, compact.mode, compact.creates
        if compact.inputs[0].index >= 0:
            node.inputs.append(edge_of(&compact.inputs[0], frames))
        return node
    cdef Derivative derivative = <Derivative>compact.derivative
    node.kind, node.op = PRIMITIVE, derivative.op
    operands = [saved_array(compact, position) for position in range(derivative.operands)]
    out = saved_array(compact, 2)
    for position in range(2):
        if compact.inputs[position].index >= 0:
            edge = edge_of(&compact.inputs[position], frames)
            edge.formula, edge.position = derivative.rule.pulls[position], position
            edge.arguments = edge.formula.arguments(position, operands, out, derivative.parameters)
            node.inputs.append(edge)
    return node


cdef Edge edge_of(Span* span, list frames):
    cdef Edge edge = Edge.__new__(Edge)
    cdef npy_intp shape[AXES]
    cdef npy_intp strides[AXES]
    cdef int axis
    edge.index, edge.frame = span.index, frames[span.index]
    cdef Place whole = edge.frame.shadow
    cdef bint is_whole = span.offset == 0 and span.ndim == whole.ndim
    for axis in range(span.ndim):
        shape[axis], strides[axis] = span.shape[AXES - span.ndim + axis], span.strides[AXES - span.ndim + axis]
        is_whole = is_whole and shape[axis] == whole.shape[axis] and (shape[axis] == 1 or strides[axis] == whole.strides[axis])
        strides[axis] = whole.dtype.itemsize if shape[axis] == 1 else strides[axis]
    edge.place = None if is_whole else new_place(span.offset, span.ndim, shape, strides, whole.dtype)
    return edge


cdef object saved_array(Compact* node, int position):
    """An operand or the result. If it was not saved, at most its shape is needed."""
    cdef Span* span = &node.output if position == 2 else &node.inputs[position]
    cdef int axis, kind = cnp.NPY_DOUBLE if node.itemsize == sizeof(double) else cnp.NPY_FLOAT
    cdef npy_intp shape[AXES]
    if (<Derivative>node.derivative).is_pointwise:
        if node.saved[position] == NULL:
            return None
        span = &node.output if size_of(span.shape) > 1 else span
    if span.ndim == 0 and node.saved[position] != NULL:
        return new_scalar(kind, node.saved[position])
    for axis in range(span.ndim):
        shape[axis] = span.shape[AXES - span.ndim + axis]
    array = new_array(kind, span.ndim, shape, NULL)
    if node.saved[position] != NULL:
        memcpy(array.data, node.saved[position], size_of(span.shape) * node.itemsize)
    return wrap_memory(array, PRIVATE)
