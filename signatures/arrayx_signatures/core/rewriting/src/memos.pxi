# Answers from `callees`, kept by the identity of what was asked about.

cdef object UNKNOWN = object()


@cython.final
cdef class Memo:
    cdef dict answers, holders

    def __init__(self):
        self.answers, self.holders = {}, {}
        MEMOS.append(self)

    cdef inline object get(self, void* key):
        cdef PyObject* answer = PyDict_GetItem(self.answers, <size_t>key)
        return UNKNOWN if answer == NULL else <object>answer

    cdef object keep(self, key, answer):
        """Keep the answer for as long as `key` lives, since another object may get its address."""
        address = <size_t><void*>key
        try:
            self.holders[address] = weakref.ref(key, functools.partial(self.drop, address))
        except TypeError:
            self.holders[address] = key
        self.answers[address] = answer
        return answer

    def drop(self, address, reference):
        self.answers.pop(address, None)
        self.holders.pop(address, None)


cdef list MEMOS = []


def forget():
    """To be called when the routes change, or what is redirected."""
    for memo in MEMOS:
        (<Memo>memo).answers.clear()
