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
    FIRST_SAVED = FIRST_FREE_WORD + 4  # an address for each input that it reads again

cdef enum:
    UNUSED_PORTS = 2  # those of every number that carries no derivative
    FIRST_CHUNK = 1 << 10
    LONGEST_CHUNK = 1 << 22
    ALIGNMENT = 64

cdef object nested = lazy.Module("arrayx._jit.loops.derivatives.nested")


@cython.final
@cython.no_gc
cdef class PutOff:
    """Stands for a tracked scalar, which is dear, in a list that Python has yet to see."""

    cdef object number
    cdef Py_ssize_t port


@cython.final
cdef class Pullback(Derivatives):
    cdef list chunks, arrays, created
    cdef list forms, saved_forms
    cdef list blocks
    """For each, a position in `arrays` and an offset; or None, and the form of a spare adjoint."""
    cdef list numbers, inward, outward
    """`inward` and `outward` have a position in `numbers`, and the port of each part."""
    cdef dict known, positions  # by identity: the ports of a number, and the position of an array
    cdef dict unseen  # those lists, by identity
    cdef Py_ssize_t ports, first_port
    cdef int way

    def __cinit__(self):
        self.chunks, self.arrays, self.created, self.blocks = [], [], [], []
        self.numbers, self.inward, self.outward, self.known, self.positions = [], [], [], {}, {}
        self.unseen, self.ports = {}, UNUSED_PORTS

    cdef int begin(self, Run run) except -1:
        for holder in self.derivation.shadowed:
            array = run.objects[holder]
            if not has_storage(array) and holder in self.derivation.changed:
                self.follow(root_of(array))
            self.blocks.append(self.place_of(array) if has_storage(array) else (None, form_of(array)))
        run.words[<int>TAPE_TOP].integer = run.words[<int>TAPE_END].integer = 0
        return 0

    cdef follow(self, ndarray array):
        follow_compiled(self.level, array)
        self.created.append(array)

    cdef tuple place_of(self, ndarray array):
        root = root_of(array)
        if (position := self.positions.setdefault(id(root), len(self.arrays))) == len(self.arrays):
            self.arrays.append(root)
        return position, offset_in_block(array)

    cdef int note_growth(self, Buffer* buffer, bint is_new) except -1:
        if is_new:
            buffer.block = len(self.blocks)
            self.blocks.append(None)
        self.blocks[buffer.block] = None, ((buffer.capacity,), (1,), BYTE)
        return 0

    cdef int take_number(self, ndarray scalar, Word* links) except -1:
        if (ports := self.known.get(id(scalar))) is None:
            ports = self.known[id(scalar)] = self.ports, self.ports + 1
            self.ports += 2
            self.inward.append((len(self.numbers), *ports))
            self.numbers.append(scalar)
        links[0].real, links[1].real = ports
        return 0

    cdef int open(self, derived, Run run) except -1:
        self.derived, self.first_port = derived, self.ports
        run.words[<int>PORT].integer = self.ports
        self.ports += max(derived) + 1 if derived else 0
        return 0

    cdef int give_number(self, ndarray scalar, int real, int imag, Run run) except -1:
        return self.send(scalar, tuple([self.first_port + x if x in self.derived else 0 for x in (real, imag)]))

    cdef int send(self, ndarray scalar, tuple ports) except -1:
        self.follow(scalar)
        self.known[id(scalar)] = ports
        self.outward.append((len(self.numbers), *ports))
        self.numbers.append(scalar)
        return 0

    cdef object item_for(self, items, number, Run run):
        run.words[<int>PORT].integer = self.ports
        cdef PutOff item = PutOff.__new__(PutOff)
        item.number, item.port = number, self.ports
        self.ports += 1
        return item if id(items) in self.unseen else self.sent(item)

    cdef ndarray sent(self, PutOff item):
        self.send(scalar := tracked_form(item.number), (item.port, 0))
        return scalar

    cdef int reveal(self, items) except -1:
        if self.unseen.pop(id(items), None) is not None:
            items[:] = [self.sent(item) if type(item) is PutOff else item for item in items]
        return 0

    cdef int give_buffer(self, int holder, Run run) except -1:
        self.follow(run.objects[holder])
        self.blocks[run.buffers[holder].block] = self.place_of(run.objects[holder])
        return 0

    cdef int finish(self, Run run, int way) except -1:
        # The tape has this, so it must let go of the level and of all that has a tracer.
        level, arrays, created = self.level, self.arrays + self.numbers, self.created
        saved = [run.objects[holder] for holder in self.derivation.saved]
        for position, holder in enumerate(self.derivation.saved):
            if run.buffers[<int>holder].capacity >= 0:  # nothing else has it, so it needs no copy
                saved[position] = wrap_memory(saved[position], PRIVATE)
        self.forms, self.saved_forms = [form_of(x) for x in self.arrays], [x is not None and form_of(x) for x in saved]
        self.level = self.arrays = self.numbers = self.created = self.known = self.positions = None
        self.way, self.unseen = way, None
        try:
            record_compiled(level, arrays, created, saved, self)
        except BaseException:  # the writes have been made, so the tape cannot do without the node
            self.way = -1
            record_compiled(level, arrays, created, [], self)
            raise
        return 0

    def __call__(self, list adjoints not None, tuple saved not None):
        if self.way < 0:
            raise MemoryError("grad: a compiled loop could not keep what its backward pass needs")
        for adjoint in adjoints:
            if has_storage(adjoint):
                return nested.pull_tracked(self, adjoints, saved)
        for adjoint in adjoints:
            materialize(<ndarray>adjoint, True, None)
        if self.derivation.is_careful or not self.run_kernel(adjoints, saved, False):
            self.derivation.is_careful = True
            self.run_kernel(adjoints, saved, True)
        totals["pulls"] += 1

    cdef bint run_kernel(self, list adjoints, tuple saved, bint is_careful) except -1:
        """If it is not careful it works on copies, and gives up if any result is not finite."""
        cdef size_t address = self.derivation.backward(self.way, is_careful)
        cdef Run run = Run(FIRST_SAVED + len(saved), 0, 0, ())
        cdef list arrays = [laid_out(x, form, not is_careful) for x, form in zip(adjoints, self.forms)]
        cdef list numbers = adjoints[len(arrays) :], held = []
        cdef cnp.ndarray addresses = self.addresses_of_blocks(arrays, held), table = numpy.zeros(self.ports)
        cdef double* ports = <double*>table.data
        cdef Py_ssize_t position, real, imag
        for position in range(len(saved)):
            if saved[position] is not None:  # a buffer that the run did not get as far as
                held.append(laid_out(saved[position], self.saved_forms[position], self.derivation.rewound[position]))
                run.words[FIRST_SAVED + position].address = (<cnp.ndarray>held[-1]).data
        for position, real, imag in self.outward:
            read_parts(layout_in(numbers[position]), &ports[real], &ports[imag])
        offer_services(run)
        run.words[<int>ADJOINTS].address, run.words[<int>PORTS].address = addresses.data, ports
        run.words[<int>CHUNK].integer, run.words[<int>WAY].integer = start_of(self.chunks[0]), self.way
        run.words[<int>PORT].integer = self.first_port
        (<Kernel>address)(run.words, run.outputs, run.buffers, <PyObject*>run)
        if run.error is not None:
            raise_again(run.error)
        if not (is_careful or all([numpy.isfinite(x).all() for x in (table[UNUSED_PORTS:], *arrays)])):
            return False
        for position in range(len(arrays)):
            put_back(adjoints[position], arrays[position])
        for position, real, imag in self.inward:
            add_parts(layout_in(numbers[position]), ports[real], ports[imag])
        return True

    cdef cnp.ndarray addresses_of_blocks(self, list arrays, list held):
        cdef cnp.ndarray table = numpy.empty(len(self.blocks), numpy.uintp)
        cdef char** address = <char**>table.data
        for position, detail in self.blocks:
            if position is None:
                held.append(spare := zeros_of(detail))
                address[0] = spare.data
            else:
                address[0] = (<cnp.ndarray>arrays[position]).data + <npy_intp>detail
            address += 1
        return table


cdef object BYTE = numpy.dtype(numpy.uint8)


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
