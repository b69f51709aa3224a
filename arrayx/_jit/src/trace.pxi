# The operations that a thread has deferred, and the claims that keep them in order.

cdef extern from "Python.h":
    object PyType_GenericAlloc(PyTypeObject* kind, Py_ssize_t length)


cdef enum:
    MAX_INSTRUCTIONS = 2000
    MAX_DEAD_BYTES = 1 << 26  # of the arrays that the function has dropped, and only the trace keeps
    HUGE = 1 << 21  # elements


cdef object named_tuple(kind, tuple fields):
    """`kind(*fields)`, without its constructor's Python frame."""
    cdef Py_ssize_t position
    made = PyType_GenericAlloc(<PyTypeObject*>kind, len(fields))
    for position in range(len(fields)):
        Py_INCREF(fields[position])
        PyTuple_SET_ITEM(made, position, fields[position])
    return made


@cython.final
@cython.auto_pickle(False)
cdef class Trace:
    """Other threads may flush it, so it is used with its lock held."""

    cdef public str mode, device
    cdef readonly object observer, lock
    cdef readonly list claims
    cdef list instructions, scalars
    cdef dict slots
    cdef set transient
    cdef Py_ssize_t unchecked_bytes

    def __init__(self, str mode, observer=None):
        self.mode, self.observer, self.device, self.lock = mode, observer, CPU, new_trace_lock()
        self.claims, self.transient = [], set()
        self.take()

    def take(self):
        """Start afresh, and return the claims, instructions and scalars so far."""
        cdef Claim claim
        if len(self.transient) > MAX_INSTRUCTIONS:
            self.transient.clear()
        for claim in self.claims:
            if claim.size >= HUGE and claim.array == NULL:
                self.transient.add((claim.index, claim.size))
            elif claim.size >= HUGE:
                self.transient.discard((claim.index, claim.size))
        taken = self.claims, self.instructions, self.scalars
        self.claims, self.instructions, self.scalars, self.slots = [], [], [], {}
        self.unchecked_bytes = 0
        return taken

    cdef bint is_interrupted(self) except -1:
        """Whether a finalizer or a signal handler has cut in on this thread's work on the trace."""
        return self.lock._is_owned()

    cpdef flush(self, str reason):
        if self.is_interrupted():
            raise RuntimeError("a finalizer or a signal handler cannot use arrays that jit is working on")
        try:
            run_uninterrupted(self, reason)
        except BaseException:
            if self.claims:  # a signal came before it could be held back
                run_uninterrupted(self, reason)
            raise

    cdef bint expects_to_keep(self, npy_intp size) except -1:
        """False if the next result was dropped last time. It then has no use for recycled pages."""
        return size < HUGE or (len(self.claims), size) not in self.transient

    cdef Claim claim_on(self, ndarray array):
        cdef Claim claim = first_claim(array)
        while claim is not None and claim.trace is not self:
            claim = claim.next
        return claim

    cdef object view_of(self, ndarray array, bint is_fresh):
        cdef Claim claim = self.claim_on(array)
        cdef cnp.ndarray view = array.view
        if claim is None:
            claim = Claim(self, len(self.claims), array, is_fresh)
            self.claims.append(claim)
            self.unchecked_bytes += 0 if is_fresh else claim.size * claim.dtype.itemsize
        return named_tuple(View, (
            claim.index,
            <npy_intp>view.data - <npy_intp>claim.address,
            tuple_of_lengths(view.ndim, view.shape),
            tuple_of_lengths(view.ndim, view.strides),
            view.descr,
        ))

    cdef object source_of(self, operand):
        if is_array(operand):
            return self.view_of(<ndarray>operand, False)
        key = type(operand), bytes(memoryview(operand))
        if key not in self.slots:
            self.slots[key] = named_tuple(Slot, (len(self.scalars), operand.dtype))
            self.scalars.append(operand)
        return self.slots[key]

    cdef int append(self, str name, out, tuple inputs, tuple loop, tuple axes, exponent) except -1:
        (<Claim>self.claims[(<tuple>out)[0]]).is_written = True
        self.instructions.append(named_tuple(Instruction, (name, out, inputs, loop, axes, exponent)))
        return 0

    cdef bint is_full(self) except -1:
        cdef Claim claim
        if self.unchecked_bytes > MAX_DEAD_BYTES // 2:
            self.unchecked_bytes = 0
            dead = [claim.held.nbytes for claim in self.claims if claim.held is not None and claim.array == NULL]
            if len(dead) > 4 and sum(dead) > MAX_DEAD_BYTES:
                return True
        return len(self.instructions) >= MAX_INSTRUCTIONS
