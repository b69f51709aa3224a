# How transforms take part in dispatch.
#
# A running transform is a `Level`. It follows memory, not arrays: it hangs a `Record` on
# an array's storage, and every view of that memory then reaches it. A call goes to the
# innermost level that has a record on any operand. That level hides itself and calls the
# op again, which reaches the next level out, and in the end a kernel.

cdef extern from *:
    """
    typedef struct { Py_ssize_t ceiling; PyObject *innermost, *recorder; } ax_thread;
    static _Thread_local ax_thread ax_this_thread = {PY_SSIZE_T_MAX, NULL, NULL};
    """
    ctypedef struct ax_thread:
        Py_ssize_t ceiling   # levels this deep, or deeper, are hidden
        PyObject* innermost  # the last level that this thread entered
        PyObject* recorder   # set while operations may be deferred

    ax_thread this_thread "ax_this_thread"


# It ticks when a level starts. Levels and arrays note it, to tell which came first.
cdef Py_ssize_t clock = 1
cdef Py_ssize_t live_levels = 0


@cython.auto_pickle(False)
cdef class Level:
    """A running transform. Use it in a `with` statement."""

    def __enter__(self):
        global clock, live_levels
        clock += 1
        live_levels += 1
        self.depth, self.alive = clock, True
        self.enclosing = None if this_thread.innermost == NULL else <Level>this_thread.innermost
        this_thread.innermost = <PyObject*>self
        return self

    def __exit__(self, kind, error, traceback):
        # Python classes override `close` instead. Ctrl-C can skip a Python method, and the thread
        # would be left pointing to a level that has been freed.
        global live_levels
        live_levels -= 1
        this_thread.innermost = NULL if self.enclosing is None else <PyObject*>self.enclosing
        self.alive, self.enclosing = False, None
        self.close(kind is None)

    def close(self, succeeded):
        """Told that the level has ended."""

    cpdef process(self, op, tuple operands, dict parameters):
        """Run a primitive that writes nothing, and follow its result."""
        raise NotImplementedError

    cpdef store(self, ndarray target, tuple indices, value, int mode):
        """Run a write, and follow it."""
        raise NotImplementedError

    def run_whole(self, op, args, kwargs):
        """Run a row that has neither a body nor rules."""
        raise NotImplementedError

    def run_custom(self, custom, leaves):
        """Run a function whose derivative the user has supplied."""
        raise NotImplementedError

    def before_old_write(self, array):
        """Told of a write to memory older than the level. True keeps it from outer levels."""
        return False

    def before_draw(self):
        """Told of a random draw."""

    def before_read(self, array):
        """Told, if the level batches, that Python is about to read one of its values."""

    def describe(self, array):
        """Asked, if the level batches, for the text to print for one of its arrays."""
        raise NotImplementedError

    def below(self, function, /, *args, **kwargs):
        """Call library code that sees only the levels outside this one."""
        cdef Py_ssize_t before = hide(self.depth)
        try:
            return function(*args, **kwargs)
        finally:
            hide(before)

    def is_older(self, ndarray array not None):
        """Whether the memory was there before the level, or is also known outside arrayx."""
        return owner(array).birth < self.depth

    def record_on(self, value):
        """This level's record of the memory of `value`, or None."""
        return find_record(<ndarray>value, self) if is_array(value) else None

    def attach(self, ndarray array not None, Record record not None):
        attach_record(array, record, self)


@cython.no_gc
@cython.auto_pickle(False)
cdef class Record:
    """What one level keeps for one block of memory."""


@cython.final
@cython.no_gc
@cython.freelist(32)
@cython.auto_pickle(False)
cdef class Storage:
    """Held by an array that owns tracked or device memory, or by a transform's argument."""


cdef Py_ssize_t hide(Py_ssize_t depth) noexcept:
    """Hide the levels from `depth` inwards, and return what to pass to undo that."""
    depth, this_thread.ceiling = this_thread.ceiling, depth
    return depth


cdef int attach_record(ndarray array, Record record, Level level) except -1:
    if array.storage is None:
        array.storage = Storage.__new__(Storage)
    cdef Record earlier = None, later = array.storage.records
    while later is not None and later.level.depth > level.depth:
        earlier, later = later, later.next
    record.level, record.next = level, later
    if earlier is None:
        array.storage.records = record
    else:
        earlier.next = record
    return 0


cdef Record find_record(ndarray array, Level level):
    cdef Record record
    while array is not None:
        record = None if array.storage is None else array.storage.records
        while record is not None:
            if record.level is level:
                return record
            record = record.next
        array = array.root
    return None


cdef inline bint is_stale(Record record) noexcept:
    # A batched array has no values of its own, so its record stays, to report its use.
    return not (record.level.alive or record.level.batches)


cdef Level level_of(value, Level best):
    """The innermost visible level on `value`, or `best` if that is further in."""
    cdef ndarray array = <ndarray>value if is_array(value) else None
    cdef Storage storage
    cdef Record record
    while array is not None:
        storage = array.storage
        if storage is not None:
            while storage.records is not None and is_stale(storage.records):
                storage.records = storage.records.next
            if storage.records is None and storage.placement is None:
                array.storage = None
            record = storage.records
            while record is not None and (record.level.depth >= this_thread.ceiling or is_stale(record)):
                record = record.next
            if record is not None and (best is None or record.level.depth > best.depth):
                best = record.level
        array = array.root
    return best


cdef Level batch_level_of(ndarray array):
    """The innermost level that batches `array`, or None."""
    cdef Level level = level_of(array, None)
    cdef Py_ssize_t before
    while level is not None and not level.batches:
        before = hide(level.depth)
        level = level_of(array, None)
        hide(before)
    return level


cdef Level level_among(values, Level best):
    for value in values:
        best = level_of(value, best)
    return best


cdef int announce_draw() except -1:
    for level in active_levels():
        level.before_draw()
    return 0


def innermost_level(values):
    """The level that a call on these values goes to, or None."""
    return level_among(values, None)


def carries_derivative(value):
    """Whether a level that differentiates follows `value`, and not only ones that batch."""
    cdef Level level = level_of(value, None)
    cdef Py_ssize_t before
    while level is not None and level.batches:
        before = hide(level.depth)
        level = level_of(value, None)
        hide(before)
    return level is not None


def active_levels():
    """The levels that this thread is inside, innermost first."""
    cdef Level level = None if this_thread.innermost == NULL else <Level>this_thread.innermost
    levels = []
    while level is not None:
        levels.append(level)
        level = level.enclosing
    return levels
