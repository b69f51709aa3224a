# `jit` compiles a trace only once it has met it a few times, and one that is cut off by its length
# starts at a different point of the user's loop each time. So under a memory limit the tape flushes
# on a *beat*: where the latest nodes are as they were at the last beat. The forward run, the replay
# and the backward pass of a long loop then each consist of one short trace, over and over.

cdef enum:
    MIN_BEAT = 48    # nodes
    MAX_BEAT = 4096


@cython.final
cdef class Metronome:
    cdef uint64_t latest, at_beat  # hashes of 32 nodes
    cdef Py_ssize_t count, patience

    def __cinit__(self):
        self.patience = 2 * MIN_BEAT

    cdef int hear(self, Node node) except -1:
        cdef uint64_t kind = <size_t><PyObject*>node.op if node.kind == PRIMITIVE else node.kind + 1
        self.latest = (self.latest << 2) + kind * <uint64_t>0x9E3779B97F4A7C15ULL
        self.count += 1
        return 0

    cdef bint strikes(self) noexcept:
        if self.count >= self.patience:  # the last beat was outside the loop, or the loop is long
            self.patience = min(2 * self.patience, <Py_ssize_t>MAX_BEAT)
        elif self.count < MIN_BEAT or self.latest != self.at_beat:
            return False
        self.at_beat, self.count = self.latest, 0
        return True


cdef inline int flush_on_beat(Node node) except -1:
    if node.is_on_beat:
        flush_thread("a memory limit")
    return 0
