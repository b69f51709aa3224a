# Entering the machine code that suits the present variables, and putting them back afterwards.

cpdef enum:
    # How a run of compiled code ends.
    MISSED = 0    # it did nothing: no variant suits
    STALLED = 1   # Python must run the next iteration
    NEXT = 2      # an iteration is over, and compiled code may run the next
    DONE = 3
    BROKE = 4
    RETURNED = 5
    RAISED = 6

ctypedef int64_t (*Kernel)(Word* words, Word* outputs, Buffer* buffers, PyObject* run) noexcept

cdef object READ_ITEM = read_item, READ_ATTRIBUTE = read_attribute, IS_SETTABLE = is_settable
counts = collections.Counter(compilations=0, entries=0, exits=0, pulls=0, pushes=0)
cdef object totals = counts
cdef double machine_time = 0  # spent in machine code, and in compiling it
cdef double compile_time = 0
# What compiling has cost and not yet won back. The next region waits that much longer.
cdef double debt = 0, debt_noted_at = 0
cdef double MOST_DEBT = 4, FORGIVEN_PER_SECOND = 0.25
watchers = []
"""Dictionaries, which get the regions that run or are refused, each with its exits until then."""


cpdef double owe(double seconds) noexcept:
    """Add to the debt, and return it."""
    global debt, debt_noted_at
    cdef double time = now()
    debt = max(debt - FORGIVEN_PER_SECOND * max(time - debt_noted_at, 0), 0)
    debt, debt_noted_at = min(debt + seconds, MOST_DEBT), time
    return debt


@cython.final
cdef class Input:
    """`read(objects[source], key)` goes to `holder`, and must have the form."""

    cdef object read, key
    cdef int source, holder
    cdef Form form
    cdef unsigned int version  # of the class whose instances are known to allow the read

    def __init__(self, read, int source, key, int holder, Form form not None):
        self.read, self.source, self.key, self.holder, self.form = read, source, key, holder, form

    cdef inline object find(self, owner):
        """A function may have a hundred inputs, so the commonest readers are not called."""
        cdef PyObject* found
        if self.read is READ_ITEM:
            found = PyDict_GetItem(owner, self.key)
            return missing if found == NULL else <object>found
        if self.read is not READ_ATTRIBUTE and self.read is not IS_SETTABLE:
            return self.read(owner, self.key)
        if self.version and self.version == class_version(owner):
            return True if self.read is IS_SETTABLE else getattr(owner, self.key, missing)
        value = self.read(owner, self.key)
        if value is True if self.read is IS_SETTABLE else is_plain_read(owner, self.key):
            self.version = class_version(owner)
        return value


@cython.final
cdef class Exit:
    """Its handover has the loop's position, a value, and then one for each of `writes`.

    With `resume`, Python finishes the iteration. That is given the value, and the error if any.
    """

    cdef int outcome
    cdef Handover handover
    cdef tuple writes
    cdef object resume, derived, flags
    cdef int way
    cdef readonly object check

    def __init__(self, int outcome, Handover handover not None, tuple writes not None, resume, check,
                 derived, flags, int way):
        self.outcome, self.handover, self.writes = outcome, handover, writes
        self.resume, self.check, self.derived, self.flags, self.way = resume, check, derived, flags, way


cdef class Variant:
    """Machine code for some types and shapes.

    `arrays` and `written` are holders. `apart` has the pairs that must not be the same object, or
    for arrays share memory.
    """

    cdef public tuple sizes, inputs, requests, exits, arrays, written, apart
    cdef public size_t address
    cdef public dict presets
    """Numbers for some of the words."""
    cdef public Derivation derivation
    """None unless it runs under a transform."""
    cdef Run spare

    cdef Run prepare(self, tuple roots):
        """None if the code does not suit."""
        cdef Level level = roots[4]
        if level is not None and self.derivation.is_reverse != isinstance(level, Tape):
            return None
        cdef Run run = self.spare
        self.spare = None
        if run is None:
            run = Run(*self.sizes, self.requests)
            offer_services(run)
        run.objects[0] = roots
        if level is not None:
            run.derivatives = Pullback() if self.derivation.is_reverse else Tangents()
            run.derivatives.derivation, run.derivatives.level = self.derivation, level
        if not self.accepts(run) or (level is not None and self.derivation.obstacle(level, run.objects)):
            self.retire(run)
            return None
        for holder in self.written:
            if type(array := run.objects[holder]) is ndarray:
                announce_write(<ndarray>array)
        for holder in self.arrays:  # second, as `jit` may defer the copies that a write calls for
            if type(array := run.objects[holder]) is ndarray:
                materialize(<ndarray>array, holder in self.written, None)
        if level is not None:
            run.derivatives.begin(run)
        for word, number in self.presets.items():
            run.words[<int>word].integer = number
        run.words[<int>SHOULD_YIELD].integer = False
        return run

    cdef bint accepts(self, Run run) except -1:
        cdef Input each
        cdef list objects = run.objects
        for each in self.inputs:
            objects[each.holder] = value = each.find(objects[each.source])
            if not each.form.accepts(value, run):
                return False
        for holder in self.written:
            if not may_be_written(layout_in(objects[holder])):
                return False
        for first, second in self.apart:
            one, other = objects[first], objects[second]
            if first in self.arrays:
                if one is other or spans_meet(layout_in(one), layout_in(other)):
                    return False
            elif one is other or share_attributes(one, other):
                return False
        return True

    cdef retire(self, Run run):
        run.release()
        self.spare = run


cpdef bint share_attributes(one, other) except -1:
    """Whether two objects keep theirs in one dictionary, which either may itself be."""
    if type(other) is dict or not has_plain_reads(Py_TYPE(other)):
        return False
    return (one if type(one) is dict else getattr(one, "__dict__", one)) is getattr(other, "__dict__", None)


cdef inline bint is_same(value, old) except -1:
    if value is old or type(value) is not type(old) or (tag := tag_of(value)) == len(kinds):
        return value is old
    cdef char kind = (<char*>DTYPE_KINDS)[tag]
    return kind != b"c" and value == old and (kind != b"f" or signbit(<double>value) == signbit(<double>old))


cdef class Runner:
    """The variants of a region, and how they have fared."""

    cdef public list variants
    cdef public bint is_refused, is_outdated
    cdef public Py_ssize_t entries, exits, turns
    cdef public double seconds, next_review
    cdef public double pace
    """Python's, in seconds for an iteration or a call. Zero if it is not known."""
    cdef public double least_stake
    """The time that Python must have spent on it, before compiling is tried again."""

    cdef int run(self, tuple roots, Py_ssize_t* position, list result) except -1:
        """Returns the outcome, and appends to `result` what is returned or raised."""
        global machine_time, debt
        cdef Variant variant
        cdef Run run = None
        cdef double start = now(), compiling = compile_time
        for variant in self.variants:
            if variant.presets:
                variant.check_presets()
            if (run := variant.prepare(roots)) is not None:
                break
        if run is None:
            return MISSED
        for watcher in watchers:
            self.show_to(watcher)
        run.started = start
        cdef int64_t number = (<Kernel>variant.address)(run.words, run.outputs, run.buffers, <PyObject*>run)
        machine_time += now() - start
        if number == OUT_OF_TAPE:
            run.derivatives.finish(run, -1)
            raise MemoryError("grad: there is no memory for what a compiled loop must keep; try memory_limit")
        cdef Exit exit = variant.exits[number]
        error, run.error = run.error, None
        try:
            if run.derivatives is not None:
                run.derivatives.flags = exit.flags
            handed = exit.handover.take(run, exit.derived)
        finally:
            if run.derivatives is not None:
                run.derivatives.finish(run, exit.way)
        for (write, holder, key, old), value in zip(exit.writes, handed[2:]):
            # What has not changed is left, since another thread may have changed it.
            if value is not missing and not is_same(value, run.objects[old]):
                write(run.objects[holder], key, value)
        variant.retire(run)
        cdef int outcome = exit.outcome
        cdef Py_ssize_t reached = handed[0]
        value = handed[1]
        self.entries += 1
        totals["entries"] += 1
        cdef Py_ssize_t turns = max(reached - position[0], 1)
        position[0], handed = reached, None
        if exit.resume is not None:
            self.exits += 1
            totals["exits"] += 1
            outcome, value = exit.resume(value, error)
        if exit.check is not None and outcome != RAISED:
            self.learn(variant, exit.check)
        result.append(value)
        cdef double elapsed = now() - start - (compile_time - compiling)
        self.turns, self.seconds = self.turns + turns, self.seconds + elapsed
        debt = max(debt - max(self.pace * turns - elapsed, 0) * (exit.resume is None), 0)
        if self.seconds > self.next_review:
            self.review()
        return outcome
