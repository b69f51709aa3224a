# Answers from `callees`, kept by the identity of what was asked about.

cdef object UNKNOWN = object()

cdef enum:
    RECENT = 509  # a prime, since addresses are multiples of 16
    MOST_HELD = 512  # of the subjects that allow no weak reference, such as what `frompyfunc` makes


@cython.final
cdef class Memo:
    cdef dict answers, holders
    cdef object ask
    cdef int held
    # In front of `answers`, which owns them, since a key for that must be allocated.
    cdef void* recent_keys[RECENT]
    cdef PyObject* recent_answers[RECENT]

    def __init__(self, ask):
        self.answers, self.holders, self.ask = {}, {}, ask
        MEMOS.append(self)

    cdef inline object about(self, subject, void* key, holder):
        """The answer for `subject`. It is kept while `holder` lives, or for good if that is None."""
        cdef size_t slot = <size_t>key % RECENT
        if self.recent_keys[slot] == key:
            return <object>self.recent_answers[slot]
        address = <size_t>key
        if (answer := self.answers.get(address, UNKNOWN)) is UNKNOWN:
            answer = self.answers.setdefault(address, self.ask(subject))
            try:
                self.holders[address] = weakref.ref(holder, functools.partial(self.drop, address))
            except TypeError:
                if holder is not None and self.held == MOST_HELD:
                    self.clear()
                    return answer
                self.held += holder is not None
                self.holders[address] = holder  # or another object could get its address
        else:
            self.recent_keys[slot], self.recent_answers[slot] = key, <PyObject*>answer
        return answer

    def drop(self, size_t address, reference):
        self.recent_keys[address % RECENT] = NULL
        self.answers.pop(address, None)
        self.holders.pop(address, None)

    cdef clear(self):
        old = self.answers, self.holders  # freeing them may run any code
        self.answers, self.holders, self.held = {}, {}, 0
        memset(self.recent_keys, 0, sizeof(self.recent_keys))


cdef list MEMOS = []


def forget():
    """To be called when the routes change, or what is redirected."""
    for memo in MEMOS:
        (<Memo>memo).clear()
