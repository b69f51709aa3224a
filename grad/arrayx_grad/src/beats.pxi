# A *beat* is a point that recurs in the user's loop: the latest nodes are as they were at the last one.
# Under a memory limit it is chosen where few temporaries are alive, which keeps snapshots small.
#
# `jit` compiles a trace only once it has met it a few times, and one that is cut off by its length
# starts at a different point of the loop each time. So the tape also flushes on the beat. The forward
# run, the replay and the backward pass of a long loop are then each one short trace, over and over.

cdef enum:
    MIN_BEAT = 48    # nodes
    MAX_BEAT = 4096


@cython.final
cdef class Metronome:
    cdef uint64_t latest, at_beat  # hashes of 32 nodes
    cdef list heard                # `latest` before each node since the last beat
    cdef Py_ssize_t patience

    def __cinit__(self):
        self.patience, self.heard = 3 * MIN_BEAT, []

    cdef int hear(self, Node node) except -1:
        cdef uint64_t kind = <size_t><PyObject*>node.op if node.kind == PRIMITIVE else node.kind + 1
        self.heard.append(self.latest)
        self.latest = (self.latest << 2) + kind * <uint64_t>0x9E3779B97F4A7C15ULL
        return 0

    cdef bint strikes(self, Budget budget) except -1:
        cdef Py_ssize_t count = len(self.heard)
        if count >= self.patience:  # the last beat was outside the loop, or the loop is long
            self.patience = min(2 * self.patience, <Py_ssize_t>MAX_BEAT)
            self.at_beat = self.heard[budget.quietest(count)]
        elif count < MIN_BEAT or self.latest != self.at_beat:
            return False
        self.heard = []
        return True


cdef inline int flush_on_beat(Node node) except -1:
    if node.is_on_beat:
        flush_thread("a memory limit")
    return 0
