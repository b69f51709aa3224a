# Reverse mode: what a run leaves on the tape, and running its backward kernel.
#
#     chunks   the values that the kernel saved; the first starts with those outside any loop
#     blocks   each stretch of memory that needs an adjoint: an input, or a buffer until Python gets it
#     ports    a float64 for the adjoint of each real number that came from Python, or went to it

cpdef enum:
    # The first words of a backward kernel, after those of the services.
    ADJOINTS = FIRST_FREE_WORD  # an address for each block
    PORTS = FIRST_FREE_WORD + 1
    CHUNK = FIRST_FREE_WORD + 2
    WAY = FIRST_FREE_WORD + 3
    FIRST_SAVED = FIRST_FREE_WORD + 4  # an address for each array that it reads again

cdef enum:
    UNUSED_PORT = 0  # that of every number that carries no derivative
    FIRST_CHUNK = 1 << 8
    LONGEST_CHUNK = 1 << 22
    ALIGNMENT = 64

cdef object nested = lazy.Module("arrayx._jit.loops.derivatives.nested")


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Block:
    cdef Py_ssize_t position  # of its array among the node's; negative if the tape has no adjoint for it
    cdef npy_intp offset, size


@cython.final
@cython.no_gc
@cython.freelist(16)
cdef class Crossing:
    """A number that came from Python, or went to it. In a list that Python has yet to see, this
    stands in for the tracked scalar, which is dear."""

    cdef object number
    cdef Py_ssize_t real, imag  # its ports
    cdef bint is_outward


@cython.final
@cython.no_gc
cdef class Pullback(Derivatives):
    cdef list chunks, blocks, crossings
    cdef list forms  # of each array and then each saved one; None for C order
    cdef Py_ssize_t arrays, ports, first_port
    cdef int way
    # Until the run is over.
    cdef list roots, created
    cdef dict known, positions, unseen  # by identity: scalars' crossings, roots' positions, and lists

    def __cinit__(self):
        self.chunks, self.blocks, self.crossings, self.roots, self.created = [], [], [], [], []
        self.known, self.positions, self.unseen, self.ports = {}, {}, {}, UNUSED_PORT + 1

    cdef int begin(self, Run run) except -1:
        cdef char* low
        cdef char* high
        for array in self.gaining(run):
            if not has_storage(array):
                self.follow(root_of(array))
        for holder in self.derivation.shadowed:
            array, block = run.objects[holder], self.new_block()
            if has_storage(array):
                self.place(block, array)
            else:
                memory_bounds(layout_in(array), &low, &high)
                block.offset, block.size = layout_in(array).data - low, high - low
        run.words[<int>TAPE_TOP].integer = run.words[<int>TAPE_END].integer = 0
        return 0

    cdef Block new_block(self):
        cdef Block block = Block.__new__(Block)
        block.position = -1
        self.blocks.append(block)
        return block

    cdef int place(self, Block block, ndarray array) except -1:
        root = root_of(array)
        block.position, block.offset = self.positions.setdefault(id(root), len(self.roots)), offset_in_block(array)
        if block.position == len(self.roots):
            self.roots.append(root)
        return 0

    cdef int follow(self, ndarray array) except -1:
        follow_compiled(self.level, array)
        self.created.append(array)
        return 0

    cdef int note_growth(self, Buffer* buffer, bint is_new) except -1:
        if is_new:
            buffer.block = len(self.blocks)
            self.new_block()
        (<Block>self.blocks[buffer.block]).size = buffer.capacity
        return 0

    cdef int give_buffer(self, int holder, Run run) except -1:
        self.follow(run.objects[holder])
        return self.place(self.blocks[run.buffers[holder].block], run.objects[holder])

    cdef ndarray cross(self, Crossing crossing, ndarray scalar):
        crossing.number = scalar
        self.known[id(scalar)] = crossing
        self.crossings.append(crossing)
        if crossing.is_outward:
            self.follow(scalar)
        return scalar

    cdef int take_number(self, ndarray scalar, Word* links) except -1:
        cdef Crossing crossing = self.known.get(id(scalar))
        if crossing is None:
            self.cross(crossing := new_crossing(self.ports, self.ports + 1, False), scalar)
            self.ports += 2
        links[0].real, links[1].real = crossing.real, crossing.imag
        return 0

    cdef int open(self, derived, Run run) except -1:
        self.derived, self.first_port = derived, self.ports
        run.words[<int>PORT].integer = self.ports
        self.ports += max(derived) + 1 if derived else 0
        return 0

    cdef int give_number(self, ndarray scalar, int real, int imag, Run run) except -1:
        self.cross(new_crossing(self.port_for(real), self.port_for(imag), True), scalar)
        return 0

    cdef Py_ssize_t port_for(self, int place) except -1:
        return self.first_port + place if place in self.derived else UNUSED_PORT

    cdef object item_for(self, items, number, Run run):
        cdef Crossing crossing = new_crossing(self.ports, UNUSED_PORT, True)
        run.words[<int>PORT].integer, crossing.number = self.ports, number
        self.ports += 1
        return crossing if id(items) in self.unseen else self.cross(crossing, tracked_form(number))

    cdef int reveal(self, items) except -1:
        if self.unseen and self.unseen.pop(id(items), None) is not None:
            for position, item in enumerate(<list>items):
                if type(item) is Crossing:
                    items[position] = self.cross(item, tracked_form((<Crossing>item).number))
        return 0

    cdef int finish(self, Run run, int way) except -1:
        cdef Crossing crossing
        cdef list arrays = self.roots, created = self.created, saved = []
        for holder in self.derivation.saved:
            is_unseen = run.buffers[<int>holder].capacity >= 0  # and so needs no copy
            saved.append(wrap_memory(run.objects[holder], PRIVATE) if is_unseen else run.objects[holder])
        self.forms, self.arrays = [form_of(array) for array in arrays + saved], len(arrays)
        # The tape has this, so it must let go of the level and of all that has a tracer.
        for crossing in self.crossings:
            arrays.append(crossing.number)
            crossing.number = None
        level, self.way = self.level, way
        self.level = self.roots = self.created = self.known = self.positions = self.unseen = None
        try:
            record_compiled(level, arrays, created, saved, self)
        except BaseException:  # the writes have been made, so the tape cannot do without the node
            self.way = -1
            record_compiled(level, arrays, created, [], self)
            raise
        return 0

    def __call__(self, list adjoints not None, tuple saved not None):
        if self.way < 0:
            raise RuntimeError("grad: a compiled loop was interrupted, or ran out of memory, and cannot be reversed")
        for adjoint in adjoints:
            if has_storage(adjoint):
                return nested.pull_tracked(self, adjoints, saved)
        for adjoint in adjoints:
            materialize(<ndarray>adjoint, True, None)
        if self.derivation.is_careful or not self.pull(adjoints, saved, False):
            self.derivation.is_careful = True
            self.pull(adjoints, saved, True)
        totals["pulls"] += 1

    cdef bint pull(self, list adjoints, tuple saved, bint is_careful) except -1:
        """If it is not careful it works on copies, and gives up if any result is not finite."""
        cdef Py_ssize_t k
        cdef Crossing crossing
        cdef cnp.ndarray table = zeroed(cnp.NPY_DOUBLE, self.ports)
        cdef double* ports = <double*>table.data
        cdef list arrays = [laid_out(adjoints[k], self.forms[k], not is_careful) for k in range(self.arrays)]
        for k, crossing in enumerate(self.crossings, self.arrays):
            if crossing.is_outward:
                read_parts(layout_in(adjoints[k]), &ports[crossing.real], &ports[crossing.imag])
        self.run_kernel(self.derivation.backward(self.way, is_careful), arrays, saved, ports)
        ports[<int>UNUSED_PORT] = 0
        if not (is_careful or all([is_finite(array) for array in (table, *arrays)])):
            return False
        for k in range(self.arrays):
            put_back(adjoints[k], arrays[k])
        for k, crossing in enumerate(self.crossings, self.arrays):
            if not crossing.is_outward:
                add_parts(layout_in(adjoints[k]), ports[crossing.real], ports[crossing.imag])
        return True

    cdef int run_kernel(self, size_t address, list arrays, tuple saved, double* ports) except -1:
        cdef Py_ssize_t k
        cdef Block block
        cdef Run run = Run(FIRST_SAVED + len(saved), 0, 0, ())
        cdef cnp.ndarray memory, addresses = zeroed(cnp.NPY_INTP, len(self.blocks))
        cdef list held = []
        for k, block in enumerate(self.blocks):
            held.append(memory := zeroed(cnp.NPY_UINT8, block.size) if block.position < 0 else arrays[block.position])
            (<char**>addresses.data)[k] = memory.data + block.offset
        for k, array in enumerate(saved):
            if array is not None:  # as it is for a buffer that the run did not get as far as
                held.append(memory := laid_out(array, self.forms[self.arrays + k], self.derivation.rewound[k]))
                run.words[FIRST_SAVED + k].address = memory.data
        offer_services(run)
        run.words[<int>ADJOINTS].address, run.words[<int>PORTS].address = addresses.data, ports
        run.words[<int>CHUNK].integer, run.words[<int>WAY].integer = start_of(self.chunks[0]), self.way
        run.words[<int>PORT].integer = self.first_port
        (<Kernel>address)(run.words, run.outputs, run.buffers, <PyObject*>run)
        return 0 if run.error is None else raise_again(run.error)


cdef inline Crossing new_crossing(Py_ssize_t real, Py_ssize_t imag, bint is_outward):
    cdef Crossing crossing = Crossing.__new__(Crossing)
    crossing.real, crossing.imag, crossing.is_outward = real, imag, is_outward
    return crossing


cdef inline int64_t start_of(cnp.ndarray chunk) noexcept:
    return (<int64_t><size_t>chunk.data + ALIGNMENT - 1) & -ALIGNMENT


cdef int64_t extend(PyObject* context, npy_intp size) noexcept:
    """Start a chunk with room for this many bytes. Zero if there is no memory."""
    cdef Run run = <Run>context
    cdef list chunks = (<Pullback>run.derivatives).chunks
    cdef npy_intp length = max(size + 2 * ALIGNMENT, min(FIRST_CHUNK << 2 * min(len(chunks), 8), LONGEST_CHUNK))
    try:
        chunks.append(chunk := new_array(cnp.NPY_UINT8, 1, &length, NULL))
    except Exception:
        return 0
    run.words[<int>TAPE_END].address = chunk.data + length
    return start_of(chunk)


cdef bint is_finite(cnp.ndarray array) except -1:
    """A run may have thousands of small arrays, for which NumPy's call is too dear."""
    cdef npy_intp k, size = cnp.PyArray_SIZE(array)
    if size > 1000 or cnp.PyArray_TYPE(array) != cnp.NPY_DOUBLE or not cnp.PyArray_IS_C_CONTIGUOUS(array):
        return numpy.isfinite(array).all()
    for k in range(size):
        if not isfinite((<double*>array.data)[k]):
            return False
    return True


cdef int read_parts(cnp.ndarray adjoint, double* real, double* imag) except -1:
    if cnp.PyArray_TYPE(adjoint) == cnp.NPY_DOUBLE:
        real[0] += (<double*>adjoint.data)[0]
    else:
        number = complex(adjoint)
        real[0] += number.real
        imag[0] += number.imag
    return 0


cdef int add_parts(cnp.ndarray adjoint, double real, double imag) except -1:
    if cnp.PyArray_TYPE(adjoint) == cnp.NPY_DOUBLE:
        (<double*>adjoint.data)[0] += real
    else:
        numpy.add(adjoint, complex(real, imag) if cnp.PyArray_ISCOMPLEX(adjoint) else real, adjoint)
    return 0
