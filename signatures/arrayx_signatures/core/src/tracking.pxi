# How transforms take part in dispatch.
#
# A running transform is a `Level`. It follows memory, not arrays: it hangs a `Tracer` on
# an array's storage, and every view of that memory then reaches it. A call goes to the
# innermost level that has a tracer on any operand. That level hides itself and calls the
# op again, which reaches the next level out, and in the end a kernel.

@cython.auto_pickle(False)
cdef class Level:
    """A running transform. Use it in a `with` statement."""

    def __enter__(self):
        state.clock += 1
        state.levels += 1
        self.depth, self.alive = state.clock, True
        self.enclosing = innermost_of_thread()
        set_innermost(self)
        return self

    def __exit__(self, kind, error, traceback):
        # Python classes override `close` instead, since Ctrl-C can skip a Python method.
        cdef Level inner = innermost_of_thread()
        state.levels -= 1
        if inner is self:
            set_innermost(self.enclosing)
        # Greenlets share a thread, so levels may end in any order.
        while inner is not None and inner.enclosing is not self:
            inner = inner.enclosing
        if inner is not None:
            inner.enclosing = self.enclosing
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

    cdef object try_loops(self, op, UfuncShortcut loops, first, second):
        """A shortcut for `process` on a ufunc. It may give NotImplemented."""
        return NotImplemented

    cdef object try_element(self, ndarray array, char* address):
        """A shortcut for copying one element to a scalar. It may give NotImplemented."""
        return NotImplemented

    def witness(self, function, operands, parameters, result):
        """Told, if the level is a witness, of an array that calling `function` would give again."""

    def before_draw(self, op, args):
        """Asked, if the level is a witness, for a function that will repeat a draw; or None."""

    cdef int witness_store(self, ndarray target, tuple indices, value, int mode) except -1:
        """Run any write, if the level is a witness."""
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

    def before_side_effect(self):
        """Told of a step that each example must take for itself, such as a random draw."""

    def before_read(self, array):
        """Told, if the level batches, that Python is about to read one of its values."""

    def describe(self, array):
        """Asked, if the level batches, for the text to print for one of its arrays."""
        raise NotImplementedError

    def block_of(self, array):
        """Asked, if the level batches, for what holds every example of an array's memory; or None."""

    def below(self, function, /, *args, **kwargs):
        """Call library code that sees only the levels outside this one."""
        cdef Py_ssize_t before = hide(self.depth)
        try:
            return function(*args, **kwargs)
        finally:
            hide(before)

    def is_older(self, ndarray array not None):
        """Whether the memory was there before the level, or is also known outside arrayx."""
        return predates(array, self.depth)

    def tracer_on(self, value):
        """This level's tracer of the memory of `value`, or None."""
        return find_tracer(<ndarray>value, self) if is_array(value) else None

    def attach(self, ndarray array not None, Tracer tracer not None):
        """Hang `tracer` on the array and return it, or return the one that another thread just has."""
        return attach_tracer(array, tracer, self)


@cython.no_gc
@cython.auto_pickle(False)
cdef class Tracer:
    """What one level keeps for one block of memory."""


@cython.final
@cython.no_gc
@cython.freelist(32)
@cython.auto_pickle(False)
cdef class Storage:
    """Held by an array that owns tracked or device memory, or by a transform's argument."""


cdef bint any_level_runs() noexcept:
    """In any thread, since a tracked value may have been handed to this one."""
    return state.levels > 0


cdef inline Level innermost_of_thread():
    return None if this_thread.innermost == NULL else <Level>this_thread.innermost


cdef void set_innermost(Level level) noexcept:
    cdef PyObject* before = this_thread.innermost
    this_thread.innermost = NULL if level is None else <PyObject*>level
    Py_XINCREF(this_thread.innermost)
    Py_XDECREF(before)


cdef Py_ssize_t hide(Py_ssize_t depth) noexcept:
    """Hide the levels from `depth` inwards, and return what to pass to undo that."""
    depth, this_thread.ceiling = this_thread.ceiling, depth
    return depth


cdef inline bint is_visible(PyObject* level) noexcept:
    if (<Level>level).is_suspended and this_thread.suspends:
        return False
    return (<Level>level).depth < this_thread.ceiling


def as_constants(function, /, *args, **kwargs):
    """Call a function as if the derivatives that this thread is taking had not been started.

    Unlike under `Level.below`, the function may run transforms of its own. A batch is no constant,
    so a level that batches still runs, and so do those outside it.
    """
    cdef Level innermost = innermost_of_thread(), level = innermost
    cdef bint before = this_thread.suspends
    cdef list suspended = []
    try:
        while level is not None and not level.batches:
            suspended.append(level)
            level.is_suspended, level = True, level.enclosing
        this_thread.suspends = True
        set_innermost(level)
        return function(*args, **kwargs)
    finally:
        set_innermost(innermost)
        this_thread.suspends = before
        for level in suspended:
            level.is_suspended = False


cdef Tracer attach_tracer(ndarray array, Tracer tracer, Level level):
    if not keeps_storage(array):
        array.storage = Storage.__new__(Storage)
    cdef Tracer earlier = None, later = array.storage.tracers
    while later is not None and later.level.depth > level.depth:
        earlier, later = later, later.next
    if later is not None and later.level is level:
        return later
    tracer.level, tracer.next = level, later
    if earlier is None:
        array.storage.tracers = tracer
    else:
        earlier.next = tracer
    return tracer


cdef Tracer find_tracer(ndarray array, Level level):
    cdef Tracer tracer
    while array is not None:
        tracer = None if array.storage is None else array.storage.tracers
        while tracer is not None:
            if tracer.level is level:
                return tracer
            tracer = tracer.next
        array = array.root
    return None


cdef inline PyObject* innermost_on(PyObject* value, PyObject* best) noexcept:
    """`level_of` on borrowed references. It runs several times for each tracked operation."""
    cdef PyObject* none = <PyObject*>None
    cdef PyObject* array = value if is_array(<object>value) else none
    cdef PyObject* tracer
    cdef PyObject* level
    while array != none:
        tracer = none if (<ndarray>array).storage is None else <PyObject*>(<ndarray>array).storage.tracers
        if tracer != none and is_stale(<Tracer>tracer):
            tracer = <PyObject*>(<ndarray>array).storage.tracers if keeps_storage(<ndarray>array) else none
        while tracer != none:
            level = <PyObject*>(<Tracer>tracer).level
            if is_visible(level) and not is_stale(<Tracer>tracer):
                if best == none or (<Level>level).depth > (<Level>best).depth:
                    best = level
                break
            tracer = <PyObject*>(<Tracer>tracer).next
        array = <PyObject*>(<ndarray>array).root
    return best


cdef Level level_of(value, Level best):
    """The innermost visible level on `value`, or `best` if that is further in."""
    return <Level>innermost_on(<PyObject*>value, <PyObject*>best)


cdef inline bint is_tracked(ndarray array) noexcept:
    return innermost_on(<PyObject*>array, <PyObject*>None) != <PyObject*>None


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


cpdef int announce_side_effect() except -1:
    """For a random draw, or any other step that must not be batched or repeated from a plan."""
    state.side_effects += 1
    abandon_plan()
    for level in active_levels():
        level.before_side_effect()
    return 0


def innermost_level(values):
    """The level that a call on these values goes to, or None."""
    return level_among(values, None)


def carries_derivative(value):
    """Whether a level that differentiates follows `value`, and not only ones that batch."""
    cdef Level level = level_of(value, None)
    if level is None or not level.batches:
        return level is not None
    # The levels outside a batching one follow the whole batch, not the example.
    return level.below(carries_derivative, value) or level.below(carries_derivative, level.block_of(value))


def active_levels():
    """The levels that this thread is inside, innermost first."""
    cdef Level level = innermost_of_thread()
    levels = []
    while level is not None:
        levels.append(level)
        level = level.enclosing
    return levels
