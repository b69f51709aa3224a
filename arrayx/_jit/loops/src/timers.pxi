# When a region is compiled.
#
# Code is compiled once Python has spent about as long on it as compiling takes, or clearly will.
# Of loops inside each other the outermost goes first, since that compiles them all.

cdef double BUDGET = 0.03  # seconds
cdef double FIRST_BUDGET = 0.08  # LLVM has yet to be loaded
cdef double SAMPLE = 0.001  # a loop's pace is known after this long
cdef double SHORTEST_CALL = 2e-6  # entering costs a good part of that

cdef enum:
    FEWEST_SAMPLES = 2  # a first call is often slow
    CALLS_TO_SAMPLE = 4
    CALLS_BETWEEN_SAMPLES = 64

cdef enum:
    NEVER
    WHEN_HOT
    AT_ONCE

cdef object regions = lazy.Module("arrayx._jit.loops.regions")
cdef object switched_off = weakref.WeakSet()
cdef Timer latest = None  # the loop that last took a turn in Python
cdef Timer leader = None  # the loop that has had the most time, among those running in Python

# A fork must not catch another thread halfway through compiling.
cdef object compiling = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=compiling.acquire, after_in_parent=compiling.release, after_in_child=compiling.release)

hurried = []
"""The threads in which everything is compiled at once, as it is for `explain`."""


def charge_latest_loop(double seconds):
    """For operations that `jit` has deferred until after the loop that they were most likely in."""
    global latest
    if latest is not None:
        latest.spent += seconds
        latest.gross += seconds
    latest = None


def switch_all_on():
    """So that refused regions are met again, and can be reported."""
    for hook in list(switched_off):
        hook.is_on = True


cpdef object alone(work):
    """With no other thread compiling. Its many small objects must not set off the cycle collector."""
    cdef bint was_collecting = False
    compiling.acquire()
    try:
        was_collecting = gc.isenabled()
        gc.disable()
        return eagerly(work)
    finally:
        if was_collecting:
            gc.enable()
        compiling.release()


cdef int present_policy() except -1:
    cdef const char* setting = getenv("ARRAYX_JIT")
    if hurried and threading.get_ident() in hurried:
        return AT_ONCE
    if setting == NULL:
        return WHEN_HOT
    return NEVER if strcmp(setting, "interpret") == 0 else AT_ONCE if strcmp(setting, "compile") == 0 else WHEN_HOT


cdef class Timer:
    cdef str name
    cdef readonly bint compiles_anywhere
    cdef bint is_routed  # it is in a transform's twin, and serves only under one
    cdef public object scope  # found from the frame, unless it is given
    cdef public Runner region
    cdef public dict first_types
    """Those of the variables before the first iteration, which often differ from later ones."""
    # Of what Python has run since the last compilation: with compiled code inside it, and without.
    cdef public double gross, spent
    cdef public Py_ssize_t turns, starts
    cdef double last, last_machine, last_compile
    cdef double shortest  # of the latest calls that were timed
    cdef readonly Py_ssize_t calls
    cdef Py_ssize_t samples
    cdef int policy
    cdef dict outcomes
    cdef Timer for_one_turn  # has the region for an iterator's items, which is not that for an array's
    cdef object __weakref__

    def __init__(self, str name not None, bint compiles_anywhere):
        self.name, self.compiles_anywhere, self.outcomes = name, compiles_anywhere, {}
        self.is_on, self.is_routed = True, name.endswith("routed")

    cdef bint is_active(self) except -1:
        if not (self.compiles_anywhere or is_recording()):
            return False
        if sole_level() is None if self.is_routed else any_level_runs():
            return False
        self.policy = present_policy()
        if self.policy == WHEN_HOT and sys.gettrace() is not None:
            return False  # a debugger must be able to stop at every line
        return self.policy != NEVER and chosen_default() is None

    cdef void start_clock(self) noexcept:
        self.last, self.last_machine, self.last_compile = now(), machine_time, compile_time

    cdef double lap(self) noexcept:
        """Count an iteration that Python has run, and return its own time."""
        global latest
        latest = self
        cdef double elapsed = now() - self.last
        cdef double own = max(elapsed - (machine_time - self.last_machine), 0)
        self.gross += elapsed - (compile_time - self.last_compile)
        self.last, self.last_machine, self.last_compile = self.last + elapsed, machine_time, compile_time
        self.spent, self.turns = self.spent + own, self.turns + 1
        return own

    cdef bint gives_way(self) noexcept:
        """Whether a loop around this is about to be compiled."""
        global leader
        cdef double since = 0 if leader is None else self.last - leader.last
        if leader is None or leader is self or since > BUDGET or leader.spent + since < self.spent:
            leader = self
        return leader is not self

    cdef void step_down(self) noexcept:
        global leader
        if leader is self:
            leader = None

    cdef bint is_due(self, double ahead) except -1:
        """`ahead` is the time that Python is expected to need for the rest."""
        if self.policy == AT_ONCE or (self.region is not None and self.region.is_outdated):
            return True
        cdef double budget = (BUDGET if compile_time else FIRST_BUDGET) + (owe(0) if debt else 0)
        if self.region is not None:
            if self.region.entries and len(self.region.variants) == 1:
                budget /= 4  # the first variant is narrow, and may never suit again
            if self.region.least_stake:  # it has been put off, so the loops inside must not wait for it
                self.step_down()
                return max(self.spent, ahead / 2) >= max(budget, self.region.least_stake)
        return not self.gives_way() and (self.spent >= budget or ahead >= 2 * budget)

    cdef int attempt(self, variables, items, Py_ssize_t* position, double ahead) except -1:
        """Run compiled code, if there is any or it is time to make some. Returns the outcome."""
        cdef int outcome = MISSED
        cdef list result
        if self.region is None and not self.is_due(ahead):
            return MISSED
        modes, result = error_modes(), []
        level = sole_level() if self.is_routed else None
        if modes is None or (level is None and self.is_routed):
            return MISSED
        roots = variables, items, position[0], modes, level
        if self.region is not None and not self.region.is_refused:
            outcome = self.region.run(roots, position, result)
        if outcome == MISSED and not (self.region is not None and self.region.is_refused) and self.is_due(ahead):
            outcome = self.compile_and_run(roots, position, ahead, result)
        if outcome == MISSED:
            if self.region is not None and self.region.is_refused:
                self.switch_off()
            return MISSED
        if outcome > DONE:
            self.outcomes[PyThread_get_thread_ident()] = outcome, result[0]
        else:
            self.forget_outcome()
        self.start_clock()
        return outcome

    cdef int compile_and_run(self, tuple roots, Py_ssize_t* position, double ahead, list result) except -1:
        global compile_time, machine_time
        cdef double start = now()
        cdef int outcome
        if self.region is None:
            source, takes_one_turn = self.scope or sys._getframe(), position[0] < 0
            self.region = alone(lambda: regions.region_for(self.name, source, takes_one_turn))
            # Another hook may have had it compiled.
            if (outcome := self.region.run(roots, position, result)) != MISSED or self.region.is_refused:
                return outcome
        stake = INFINITY if self.policy == AT_ONCE else max(self.spent, ahead / 2)
        if alone(lambda: self.region.compile(roots, self, stake)):
            self.gross = self.spent = self.turns = self.starts = self.calls = self.samples = 0
        start = now() - start
        compile_time, machine_time = compile_time + start, machine_time + start
        self.step_down()
        self.start_clock()
        return self.region.run(roots, position, result)

    cdef forget_outcome(self):
        """Ctrl-C may have come before it was taken."""
        if self.outcomes:
            self.outcomes.pop(PyThread_get_thread_ident(), None)

    cdef switch_off(self):
        self.is_on = False
        switched_off.add(self)
        self.step_down()
        for watcher in watchers if self.region is not None else ():
            self.region.show_to(watcher)


@cython.final
cdef class Sample:
    """Times one call. It hangs on the frame, and so is freed when the call ends."""

    cdef Timer hook
    cdef double start, machine, compiling

    def __call__(self, frame, event, argument):
        """A debugger that starts during the call takes this for its trace function."""

    def __dealloc__(self):
        cdef Timer hook = self.hook
        cdef double elapsed = now() - self.start, own = elapsed - (machine_time - self.machine)
        if hook is None:
            return
        if compile_time != self.compiling:  # something in it has been compiled, so it is not what it was
            hook.gross = hook.spent = hook.turns = hook.calls = hook.samples = 0
            return
        hook.shortest = min(hook.shortest * (1 + (hook.samples >= CALLS_TO_SAMPLE)), own) if hook.samples else own
        hook.gross, hook.turns, hook.samples = hook.gross + elapsed, hook.turns + 1, hook.samples + 1
