# The operations that a thread has deferred, and the claims that keep them in order.

cdef enum:
    MAX_INSTRUCTIONS = 2000
    MAX_DEAD_BYTES = 1 << 26  # of the arrays that the function has dropped, and only the trace keeps
    FATES = 4093  # a prime
    MAX_WORDS = 4 * (4 + 2 * MAX_FUSED_DIMS)  # for the operands of one instruction


cdef struct Fate:
    # Of the large results that had some position in a trace, and some size.
    Py_ssize_t index, size
    bint has_lived  # whether any outlived its flush


cdef inline int pack_view(npy_intp* words, cnp.ndarray view, Claim claim) noexcept:
    words[0], words[1] = view.descr.type, claim.index
    words[2], words[3] = <npy_intp>view.data - <npy_intp>claim.address, view.ndim
    for axis in range(view.ndim):
        words[4 + axis], words[4 + view.ndim + axis] = view.shape[axis], view.strides[axis]
    return 4 + 2 * view.ndim


@cython.final
@cython.auto_pickle(False)
cdef class Trace:
    """Other threads may flush it, so it is used with its lock held."""

    cdef public str mode, device
    cdef readonly object observer, lock
    cdef readonly list claims
    cdef list operations, scalars
    cdef bytearray operands
    cdef dict slots
    cdef Fate fates[FATES]
    cdef Py_ssize_t unchecked_bytes

    def __init__(self, str mode, observer=None):
        self.mode, self.observer, self.device, self.lock = mode, observer, CPU, new_trace_lock()
        self.claims = []
        self.take()

    def take(self):
        """Start afresh, and return the claims, two fields of a `Recording`, and the scalars."""
        cdef Claim claim
        cdef Fate* fate
        for claim in self.claims:
            if claim.size >= LARGE and claim.is_fresh:
                fate = self.fate_of(claim.index, claim.size)
                if fate.index != claim.index or fate.size != claim.size:
                    fate[0] = Fate(claim.index, claim.size, False)
                if claim.array != NULL:
                    fate.has_lived = True
                    note_range_is_written(claim.address)
        taken = self.claims, self.operations, self.operands, self.scalars
        self.claims, self.operations, self.operands, self.scalars, self.slots = [], [], bytearray(), [], {}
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

    cdef inline Fate* fate_of(self, Py_ssize_t index, Py_ssize_t size) noexcept:
        return &self.fates[(index + size) % FATES]

    cdef bint expects_to_keep(self, npy_intp size) except -1:
        """False if the next result has always been dropped. It then has no use for pages."""
        cdef Fate* fate = self.fate_of(len(self.claims), size)
        return fate.has_lived or fate.index != len(self.claims) or fate.size != size

    cdef Claim claim_on(self, ndarray array):
        cdef Claim claim = first_claim(array)
        while claim is not None and claim.trace is not self:
            claim = claim.next
        return claim

    cdef Claim hold(self, ndarray array, bint is_fresh):
        cdef Claim claim = self.claim_on(array)
        if claim is None:
            claim = Claim.__new__(Claim, self, len(self.claims), array, is_fresh)
            self.claims.append(claim)
            self.unchecked_bytes += 0 if is_fresh else claim.size * claim.dtype.itemsize
        return claim

    cdef int hold_all(self, list inputs) except -1:
        for operand in inputs:
            if is_array(operand):
                self.hold(<ndarray>operand, False)
        return 0

    cdef Py_ssize_t slot_of(self, scalar) except -1:
        cdef npy_intp bits = 0
        cnp.PyArray_ScalarAsCtype(scalar, &bits)
        cdef Py_ssize_t slot = self.slots.setdefault((type(scalar), bits), len(self.scalars))
        if slot == len(self.scalars):
            self.scalars.append(scalar)
        return slot

    cdef int append(
        self, str name, ndarray out, bint is_fresh, list inputs, tuple loop, tuple axes, exponent
    ) except -1:
        """Add an instruction, packed as `encoding.py` describes."""
        cdef npy_intp words[MAX_WORDS]
        cdef Py_ssize_t count = 0, before = len(self.operands)
        for operand in inputs:
            if is_array(operand):
                count += pack_view(words + count, (<ndarray>operand).view, self.hold(<ndarray>operand, False))
            else:
                words[count], words[count + 1] = (<cnp.dtype>operand.dtype).type, ~self.slot_of(operand)
                count += 2
        cdef Claim claim = self.hold(out, is_fresh)
        count += pack_view(words + count, out.view, claim)
        operation = name, len(inputs), loop, axes, exponent
        PyByteArray_Resize(self.operands, before + count * sizeof(npy_intp))
        memcpy(PyByteArray_AS_STRING(self.operands) + before, words, count * sizeof(npy_intp))
        self.operations.append(operation)
        claim.is_written = True
        return 0

    cdef bint is_full(self) except -1:
        cdef Claim claim
        if self.unchecked_bytes > MAX_DEAD_BYTES // 2:
            self.unchecked_bytes = 0
            dead = [claim.held.nbytes for claim in self.claims if claim.held is not None and claim.array == NULL]
            if len(dead) > 4 and sum(dead) > MAX_DEAD_BYTES:
                return True
        return len(self.operations) >= MAX_INSTRUCTIONS
