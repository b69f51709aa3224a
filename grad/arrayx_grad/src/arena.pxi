# Memory that is handed out in pieces and freed all at once.

cdef extern from "Python.h":
    int PyTraceMalloc_Track(unsigned int domain, size_t address, size_t size)
    int PyTraceMalloc_Untrack(unsigned int domain, size_t address)


cdef enum:
    CHUNK_BYTES = 1 << 16
    MAX_SPARE_CHUNKS = 256  # faulting in a fresh page costs as much as recording twenty nodes


cdef struct Chunk:
    Chunk* next
    double start[1]


cdef Chunk* spare_chunks = NULL
cdef int spare_count = 0
cdef unsigned int NUMPY_DOMAIN = numpy.lib.tracemalloc_domain


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Arena:
    cdef Chunk* chunks
    cdef char* free
    cdef Py_ssize_t room, size

    def __dealloc__(self):
        global spare_chunks, spare_count
        cdef Chunk* chunk
        while self.chunks != NULL:
            chunk, self.chunks = self.chunks, self.chunks.next
            PyTraceMalloc_Untrack(NUMPY_DOMAIN, <size_t>chunk)
            if spare_count == MAX_SPARE_CHUNKS:
                free(chunk)
            else:
                chunk.next, spare_chunks, spare_count = spare_chunks, chunk, spare_count + 1

    cdef inline char* take(self, Py_ssize_t size) except NULL:
        """At most CHUNK_BYTES."""
        size = (size + 7) & ~7
        if size > self.room:
            self.grow()
        self.free, self.room = self.free + size, self.room - size
        return self.free - size

    cdef inline void give_back(self, char* latest) noexcept:
        self.free, self.room = latest, self.room + (self.free - latest)

    cdef int grow(self) except -1:
        global spare_chunks, spare_count
        cdef Chunk* chunk = spare_chunks
        if chunk != NULL:
            spare_chunks, spare_count = chunk.next, spare_count - 1
        elif (chunk := <Chunk*>malloc(sizeof(Chunk) + CHUNK_BYTES)) == NULL:
            raise MemoryError
        PyTraceMalloc_Track(NUMPY_DOMAIN, <size_t>chunk, CHUNK_BYTES)
        chunk.next, self.chunks = self.chunks, chunk
        self.free, self.room, self.size = <char*>chunk.start, CHUNK_BYTES, self.size + CHUNK_BYTES
        return 0
