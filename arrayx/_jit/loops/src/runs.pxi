# The state of one entry to machine code.
#
#     words     its inputs, and what calls to Python give back
#     outputs   what it hands to Python; the constants of that handover go just before them
#     objects   by holder: each input, each buffer's array and each call's result
#     buffers   by holder: where a buffer's memory is, and how much it may use

cpdef enum:
    # The first words.
    GROW = 0
    CALL = 1
    POLL = 2
    LIST_ITEM = 3
    THREADS = 4
    ADOPT = 5
    SCRATCH = 6
    LIST_STORE = 7
    LIST_LENGTH = 8
    SHOULD_YIELD = 9
    # For reverse mode.
    EXTEND = 10
    TAPE_TOP = 11
    TAPE_END = 12
    PORT = 13  # the first of the latest handover
    FIRST_FREE_WORD = 14

cpdef enum:
    OUT_OF_TAPE = -1  # what a kernel returns in place of an exit's number

cdef enum:
    KEPT_BYTES = 1 << 17  # larger buffers are recycled between entries by the allocator


ctypedef struct Buffer:
    char* data
    int64_t capacity  # negative once Python has the array, so that it is not written again
    int64_t block     # which adjoint it has


ctypedef union Word:
    int64_t integer
    uint64_t natural
    double real
    void* address


KINDS = (bool, int, float, complex, numpy.bool) + tuple(
    numpy.dtype(code).type for code in "i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()
)
"""The types of numbers. A tag is a position here."""

cdef tuple kinds = KINDS
cdef dict TAGS = {kind: tag for tag, kind in enumerate(KINDS)}
cdef bytes DTYPE_KINDS = "".join([numpy.dtype(kind).kind for kind in KINDS]).encode()
cdef object FLOAT64 = numpy.float64, INT64 = numpy.int64


@cython.final
cdef class Run:
    cdef Word* words
    cdef Word* outputs
    cdef Buffer* buffers
    cdef list objects
    cdef tuple requests
    cdef dict made
    cdef object error
    cdef cnp.ndarray scratch
    cdef double started
    cdef Derivatives derivatives  # None unless a transform is differentiating it

    def __cinit__(self, int words, int handed, int holders, tuple requests not None):
        self.words = <Word*>PyMem_Calloc(words + 2 * handed + 1, sizeof(Word))
        self.buffers = <Buffer*>PyMem_Calloc(holders + 1, sizeof(Buffer))
        if self.words == NULL or self.buffers == NULL:
            raise MemoryError
        self.outputs, self.objects, self.requests = self.words + words + handed, [None] * holders, requests
        self.made = {}
        self.release()

    def __dealloc__(self):
        PyMem_Free(self.words)
        PyMem_Free(self.buffers)

    cdef release(self):
        """Let go of everything but small buffers that Python has not seen."""
        cdef Py_ssize_t holder
        cdef int64_t most = KEPT_BYTES if self.derivatives is None else 0
        self.scratch = self.derivatives = None
        for holder in range(len(self.objects)):
            if not 0 < self.buffers[holder].capacity < most:
                self.objects[holder], self.buffers[holder].capacity = None, -1


cdef inline cnp.ndarray layout_in(array):
    return (<ndarray>array).view if type(array) is ndarray else <cnp.ndarray>array
