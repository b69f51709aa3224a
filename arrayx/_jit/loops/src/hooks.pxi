# What rewritten code calls at a loop, or at the start of a function.

cdef class HookMethods(Timer):
    # For loops

    cpdef bint begin(self, variables) except -1:
        if not self.is_active():
            return False
        if self.first_types is None:
            cells = zip(variables.__code__.co_freevars, variables.__closure__ or ())
            self.first_types = {name: type(read_cell(cell, None)) for name, cell in cells}
            if sys._getframe().f_code.co_name == "<module>":
                self.first_types.update({name: type(x) for name, x in list(variables.__globals__.items())})
        self.forget_outcome()
        self.start_clock()
        self.calls, self.starts = 0, self.starts + 1
        return True

    def over(self, variables, items, /):
        if variables is False or not self.begin(variables):
            return items
        cdef Turns turns = Turns.__new__(Turns)
        turns.hook, turns.variables, turns.items, turns.iterator = self, variables, items, iter(items)
        turns.is_indexed, turns.length = is_indexable(items), length_of(items)
        if not turns.is_indexed:
            turns.hook = self.sibling()
            if not turns.hook.is_on:
                if self.region is None:
                    self.switch_off()
                return turns.iterator
        turns.position = (<Steps>items).position if type(items) is Steps else 0
        if type(items) is Steps and (<Steps>items).function is None:
            turns.items = (<Steps>items).items[0]
        return turns

    cdef Timer sibling(self):
        if self.for_one_turn is None:
            self.for_one_turn = Hook(self.name, self.compiles_anywhere)
            self.for_one_turn.scope, self.for_one_turn.outcomes = self.scope, self.outcomes
        self.for_one_turn.policy, self.for_one_turn.first_types = self.policy, self.first_types
        self.for_one_turn.start_clock()
        return self.for_one_turn

    def turn(self, variables, /):
        """Whether Python is to test the condition of a `while`."""
        cdef Py_ssize_t position = 0
        cdef int outcome
        if not self.is_active():
            return True
        if self.calls:
            self.lap()
        while (outcome := self.attempt(variables, None, &position, 0)) == NEXT:
            position = 0
        self.calls = 1
        return outcome < NEXT

    # For calls, and for the statements that follow one that Python ran

    def enter(self, variables, /, *arguments):
        """Whether compiled code has run them."""
        cdef Py_ssize_t position = 0
        cdef Sample sample
        if self.samples >= CALLS_TO_SAMPLE and self.calls % CALLS_BETWEEN_SAMPLES and not hurried:
            if self.shortest < SAMPLE / 8 and (self.region is None or not self.region.variants):
                self.calls += 1
                return False
        if not self.is_active():
            return False
        self.calls += 1
        if self.policy == AT_ONCE and self.name.startswith("hook call"):
            # `explain` is to show loops and kernels, and a forced tier to try each loop on its own too.
            if hurried or (self.region is None and self.calls < 3):
                return False
        if self.samples >= FEWEST_SAMPLES:
            self.spent = self.calls * self.shortest
        # What follows an exit is known to be hot, since the region before it was compiled.
        cdef double ahead = self.spent * 1000 if self.name.startswith("hook tail") else 0
        if self.region is not None or self.policy == AT_ONCE or max(self.spent, ahead) > BUDGET:
            self.last = now()
            if self.attempt(variables, arguments, &position, ahead) != MISSED:
                return True
        if self.samples >= CALLS_TO_SAMPLE and self.shortest < SHORTEST_CALL:
            self.switch_off()
        elif self.samples < CALLS_TO_SAMPLE or self.shortest > SAMPLE or self.calls % CALLS_BETWEEN_SAMPLES == 1:
            frame = sys._getframe()
            if frame.f_trace is None and sys.gettrace() is None:
                sample = frame.f_trace = Sample.__new__(Sample)
                sample.hook, sample.start, sample.machine, sample.compiling = self, now(), machine_time, compile_time
        return False

    # After any of them

    @property
    def has_outcome(self):
        return bool(self.outcomes) and PyThread_get_thread_ident() in self.outcomes

    def returns(self):
        """Whether compiled code met a `return`. If it met an exception, this raises that."""
        thread = PyThread_get_thread_ident()
        outcome, value = self.outcomes.get(thread, (DONE, None))
        if outcome != RETURNED:
            self.outcomes.pop(thread, None)
        if outcome == RAISED:
            raise_again(value)
        return outcome == RETURNED

    def result(self):
        return self.outcomes.pop(PyThread_get_thread_ident())[1]

    def mend(self):
        """Drop this frame from the traceback, since the next stands for it and has the true line."""
        error = sys.exception()
        hide_own_frames(error)
        if (entry := error.__traceback__) is not None and entry.tb_next is not None:
            BaseException.__traceback__.__set__(error, entry.tb_next)


class Hook(HookMethods):
    __slots__ = ("is_on",)  # Python reads its own slots fastest
    describe = staticmethod(describe)

    def __reduce__(self):
        inert = {"is_on": False, "has_outcome": False, "over": typing.cast, "describe": operator.call}
        return types.SimpleNamespace, (), inert


@cython.final
cdef class Turns:
    """The iterator of a `for`, which lets compiled code take any number of turns."""

    cdef Timer hook
    cdef object variables, items, iterator
    cdef Py_ssize_t position, taken
    cdef double length, spent
    cdef bint is_indexed

    def __iter__(self):
        return self

    def __next__(self):
        cdef Timer hook = self.hook
        cdef Py_ssize_t position, reached
        cdef int outcome
        if hook is None:
            return next(self.iterator)
        if self.taken:
            self.spent += hook.lap()
        cdef double ahead = 0
        if self.spent > SAMPLE and (self.taken > 1 or self.spent > BUDGET):
            ahead = min(self.spent, hook.spent) / self.taken * (self.length - self.position)
        if self.is_indexed:
            if self.position >= self.length and type(self.items) is range:
                outcome = MISSED
            else:
                position = reached = self.position
                while (outcome := hook.attempt(self.variables, self.items, &self.position, ahead)) == NEXT:
                    if self.position == reached:  # it left before the loop
                        outcome = STALLED
                        break
                    reached = self.position
                if outcome < NEXT and position != self.position:
                    self.iterator = resumed(self.items, self.position)
            item = next(self.iterator, missing) if outcome < NEXT else missing
        else:
            while (item := next(self.iterator, missing)) is not missing:
                position = -1
                if (outcome := hook.attempt(self.variables, item, &position, ahead)) < NEXT:
                    break
                if outcome > DONE:
                    item = missing
                    break
        if item is missing:
            hook.step_down()
            raise StopIteration
        self.position, self.taken = self.position + 1, self.taken + 1
        if hook.region is not None and hook.region.is_refused and not hook.is_on:
            self.hook = None
        return item
