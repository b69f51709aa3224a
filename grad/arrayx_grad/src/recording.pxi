# The forward pass of reverse mode: a flat list of nodes, none of which holds an array
# unless a formula needs its values.

cdef extern from "Python.h":
    # For the lists of nodes and edges. It cannot see those, so it would walk the lists for nothing.
    void hide_from_collector "PyObject_GC_UnTrack" (object)


cdef enum:
    # Kinds of node
    PRIMITIVE
    WRITE
    CUSTOM
    COMPILED
    COMPACT  # a run of compact nodes
    CHECKPOINT
    CONSTANT  # under a memory limit, an operation with no derivative
    RESTORE  # inside a checkpoint, a whole block that its later nodes start from

cdef enum:
    SMALL_BYTES = 4096


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Edge:
    """A view of followed memory that a node read or wrote."""

    cdef Py_ssize_t index, position
    cdef Frame frame
    cdef Place place
    cdef Formula formula
    cdef list arguments


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Node:
    cdef int kind, mode
    cdef bint is_pointwise, conjugates, is_on_beat
    cdef bint creates    # a write that first brought its target onto the tape
    cdef object op       # for CUSTOM, the function that pulls; for CHECKPOINT, its nodes
    cdef object output   # an Edge, or a tuple of them and None
    cdef list inputs
    cdef void* last      # of a run of compact nodes
    cdef tuple indices   # or whatever else the node as a whole has saved
    cdef object line     # the user's, if NaNs are being traced
    # Inside a checkpoint: how to get each operand again.
    cdef list sources
    cdef dict parameters


cdef inline Edge new_edge(Track track, Place place):
    cdef Edge edge = Edge.__new__(Edge)
    edge.index, edge.frame, edge.place = track.index, track.frame, place
    return edge


@cython.auto_pickle(False)
cdef class Tape(Differentiation):
    """The level of reverse mode."""

    cdef list nodes, arguments
    cdef Py_ssize_t tracks, region, regions
    cdef dict snapshots
    # For the open checkpoint, by the index of a block. See `checkpoints.pxi`.
    cdef dict mirrors, unfilled
    cdef CompactStore compact
    cdef Budget budget  # None unless there is a memory limit
    cdef object lock  # a copy lets other threads run, and no write may come between it and its node
    cdef public object anchor  # an extra output that depends on every transfer between ranks
    cdef public object watch  # if set, is shown each result, and returns the user's line

    def __cinit__(self):
        self.nodes, self.arguments, self.snapshots = [], [], {}
        self.compact = new_compact_store()

    def __exit__(self, *exception):
        # Tracers point to the level, so it must let go of everything that has one.
        self.nodes, self.snapshots, self.mirrors, self.unfilled = [], {}, None, None
        self.budget, self.anchor, self.region, self.witnesses = None, None, 0, False
        self.compact = new_compact_store()
        Level.__exit__(self, *exception)

    cdef Track follow(self, ndarray array, Frame frame, Frame alike=None):
        """Compact nodes will take the block's shape from `alike`, if that is given."""
        cdef Track track = Track.__new__(Track)
        if self.budget is None:
            self.compact.frames.append(frame if alike is None else alike)
        self.number(track, frame)
        attach_tracer(array, track, self)
        return track

    cdef inline int number(self, Track track, Frame frame) except -1:
        if self.budget is not None:
            self.budget.add_block(frame)
        track.frame, track.index = frame, self.tracks
        self.tracks += 1
        return 0

    cdef inline int append(self, Node node) except -1:
        self.nodes.append(node)
        if self.budget is not None:
            self.budget.add_node(node)
            if self.budget.is_exceeded:
                del self.nodes[:]
        return 0

    cpdef Track follow_argument(self, ndarray alias):
        cdef Track track = self.follow(alias, frame_of(alias))
        self.arguments.append(new_edge(track, None))
        return track

    cdef Edge edge_to(self, value):
        cdef Track track = track_of(self, value)
        return None if track is None else new_edge(track, locate(track.frame, <ndarray>value))

    cdef Edge new_output(self, ndarray array, Py_ssize_t region):
        cdef Track track = self.follow(array, frame_of(array))
        track.region = region
        return new_edge(track, None)

    cdef object keep(self, value):
        """Something that will give the present values of `value` in the backward pass."""
        if not is_array(value):
            if is_exact_numpy(value):
                return self.snapshot(<cnp.ndarray>value)
            return tuple([self.keep(item) for item in <tuple>value]) if type(value) is tuple else value
        cdef ndarray array = <ndarray>value
        cdef bint on_cpu = owner(array).storage is None or owner(array).storage.placement is None
        cdef bint plain = on_cpu and level_of(array, None) is None
        if plain and array.view.ndim == 0 and holds_numbers(array.view) and not is_deferred(array):
            return new_scalar(cnp.PyArray_TYPE(array.view), array.view.data)
        if is_private(array):
            return save(array)
        if plain:
            return wrap_memory(self.snapshot(array.view), PRIVATE)
        return self.followed_snapshot(array) if on_cpu else duplicate(array)

    cdef object followed_snapshot(self, ndarray array):
        """Like `snapshot`, for memory that an outer level follows.

        A write that arrayx sees may change its derivative and leave its bytes as they were.
        """
        cdef ndarray values = unbatched(array), earlier
        if cnp.PyArray_NBYTES(values.view) < SMALL_BYTES:
            return duplicate(array)
        cdef Py_ssize_t writes = owner(values).memory.writes
        key = (<size_t>array.view.data, array.shape, array.strides, array.view.descr, id(root_of(array)))
        entry = self.snapshots.get(key)
        if entry is not None and entry[1] == writes:
            earlier = unbatched(entry[0])
            before_read(earlier)
            if same_bytes(earlier.view, values.view):
                return entry[0]
        entry = self.snapshots[key] = duplicate(array), writes, array  # `array` keeps the id its own
        return entry[0]

    cdef object snapshot(self, cnp.ndarray view):
        """A copy of memory that can change unseen. A large one is shared until it differs."""
        if cnp.PyArray_NBYTES(view) < SMALL_BYTES:
            return cnp.PyArray_NewCopy(view, cnp.NPY_KEEPORDER)
        key = (<size_t>view.data, (<object>view).shape, (<object>view).strides, view.descr)
        source = (<object>view).base if isinstance((<object>view).base, numpy.ndarray) else view
        earlier, earlier_source = self.snapshots.get(key, (None, None))
        # The limit that an error suggests must not depend on whether an address happened to be reused.
        is_other = earlier is None or (self.budget is not None and earlier_source() is not source)
        if is_other or not same_bytes(<cnp.ndarray>earlier, view):
            earlier = (<ndarray>eagerly(wrap_memory(view, PRIVATE).__copy__)).view
            self.snapshots[key] = earlier, None if self.budget is None else weakref.ref(source)
        return earlier

    cpdef process(self, op, tuple operands, dict parameters):
        cdef Py_ssize_t before = hide(self.depth)
        try:
            result = op(*operands, **parameters) if parameters else op(*operands)
            if 0 < len(operands) <= 2 and takes_compact_nodes(self):
                second = operands[1] if len(operands) == 2 else None
                if (followed := record_compact(self, op, operands[0], second, parameters, result)) is not None:
                    return followed
            if not self.region:
                return self.record(op, operands, parameters, result)
            with self.lock:
                return self.record(op, operands, parameters, result)
        finally:
            hide(before)

    cdef object try_loops(self, op, UfuncShortcut loops, first, second):
        return run_compact(self, op, loops, first, second)

    cdef object try_element(self, ndarray array, char* address):
        return read_compact(self, array, address)

    cdef object record(self, op, tuple operands, dict parameters, result):
        cdef Edge edge
        cdef Py_ssize_t position, need
        cdef dict known = None
        if type(result) is tuple:
            followed = [as_followed(part) for part in <tuple>result]
        elif (followed := as_followed(result)) is None:
            return result
        cdef Rule rule = rule_for(op)
        cdef list inputs = []
        for position in range(min(len(operands), len(rule.pulls))):
            if rule.pulls[position] is not None and (edge := self.edge_to(operands[position])) is not None:
                edge.formula, edge.position = <Formula>rule.pulls[position], position
                inputs.append(edge)
        if not inputs:
            return result

        if self.budget is not None:
            self.budget.before_node()
        cdef Node node = Node.__new__(Node)
        node.kind, node.op, node.inputs = PRIMITIVE, op, inputs
        if self.watch is not None:
            node.line = self.watch(op.row.name, result)
        if type(result) is tuple:
            node.output = tuple([None if part is None else self.new_output(part, self.region) for part in followed])
            result = tuple([old if new is None else new for old, new in zip(result, followed)])
        else:
            node.output, result = self.new_output(followed, self.region), followed
            node.is_pointwise = rule.is_pointwise
            node.conjugates = rule.is_pointwise and cnp.PyArray_ISCOMPLEX((<ndarray>result).view)
        if self.region:
            known = {}
            node.sources, node.parameters = [source_once(self, value, known) for value in operands], parameters
        for edge in inputs:
            edge.arguments = edge.formula.arguments(edge.position, operands, result, parameters)
            for need in range(len(edge.arguments)):
                value = edge.arguments[need]
                edge.arguments[need] = source_once(self, value, known) if self.region else self.keep(value)
            hide_from_collector(edge.arguments)
        hide_from_collector(inputs)
        self.append(node)
        return result

    cpdef store(self, ndarray target, tuple indices, value, int mode):
        if mode == ASSIGN and not indices and is_same_view(target, value):
            return  # as at the end of `u[1:] += v`
        cdef Py_ssize_t before = hide(self.depth)
        try:
            if not indices and takes_compact_nodes(self) and write_compact(self, target, value, mode):
                return
            if not self.region:
                self.record_write(target, indices, value, mode)
            else:
                with self.lock:
                    self.record_write(target, indices, value, mode)
        finally:
            hide(before)

    cdef int record_write(self, ndarray target, tuple indices, value, int mode) except -1:
        cdef Track track
        cdef Frame frame
        cdef Place place
        if (plan := plan_write(self, target, value)) is None:
            store(target, indices, value, mode)
            return 0
        track, frame, place = plan
        cdef Node node = Node.__new__(Node)
        cdef Edge source = self.edge_to(value)
        node.kind, node.mode = WRITE, mode
        node.inputs = [] if source is None else [source]
        hide_from_collector(node.inputs)
        if self.budget is not None:
            self.budget.before_node()
            if track is not None:
                enlist(self, track, target, mode == ADD_TO)
        node.indices = (source_of(self, indices) if self.region else self.keep(indices)) if indices else indices
        cdef Node start = None
        if self.region and track is None:
            start = start_of_block(self, target, place, indices, mode)
        if start is not None or (track is not None and is_replayed(self, track, target, mode == ADD_TO and self.budget is None)):
            node.sources = [source_of(self, value)]
        store(target, indices, value, mode)
        # The write let other threads run, and one may have brought the same memory onto the tape.
        # None can run from this test until the node is on the tape.
        if track is None and (track := <Track>find_tracer(target, self)) is None:
            track, node.creates = self.follow(owner(target), frame), True
            if start is not None:
                join_checkpoint(self, track, start)
        node.output = new_edge(track, place)
        self.append(node)
        if self.region:
            note_write(self, track, node, target, indices)
        return 0

    def run_custom(self, custom, leaves):
        outputs, pull, residuals = custom.with_pullback(self, leaves)
        followed = [as_followed(output) for output in outputs]
        self.record_custom(leaves, followed, pull, residuals)
        return [old if new is None else new for old, new in zip(outputs, followed)]

    def record_custom(self, inputs, outputs, pull, residuals=()):
        """Follow new arrays. `pull(their cotangents, *residuals)` gives those of `inputs`; None is zero.

        Nothing else may refer to the residuals, which are arrays or tapes.
        """
        cdef Node node = Node.__new__(Node)
        node.kind, node.op, node.indices = CUSTOM, pull, tuple(residuals)
        if self.watch is not None:
            node.line = self.watch("a custom_vjp or custom_jvp function", tuple(outputs))
        with self.lock or contextlib.nullcontext():
            if self.budget is not None:
                self.budget.before_node()
                node.indices = self.below(lambda: tuple([source_of_residual(self, value) for value in residuals]))
            node.inputs = [self.edge_to(value) for value in inputs]
            node.output = tuple([None if value is None else self.new_output(value, 0) for value in outputs])
            self.append(node)

    def limit_memory(self, Py_ssize_t limit, Py_ssize_t weight):
        """Replay all that follows. The outer transforms have `weight` arrays for each one here."""
        self.begin_checkpoint()
        self.budget, self.witnesses = Budget(limit, weight), True

    def witness(self, function, tuple operands, dict parameters, ndarray result not None):
        if self.budget is None or not deserves_recipe(self, result):
            return
        cdef Py_ssize_t before = hide(self.depth)
        try:
            if type(function) is Redraw:
                self.budget.fixed += function.expect(result)
            with self.lock:
                note_constant(self, function, operands, parameters, result)
        finally:
            hide(before)

    def before_draw(self, op, args):
        return redraw_for(op, args)

    cdef int witness_store(self, ndarray target, tuple indices, value, int mode) except -1:
        with self.lock:
            return store_constant(self, target, indices, value, mode)

    def begin_checkpoint(self):
        """Stop saving values that can be recomputed. None if a checkpoint is open already."""
        if self.region:
            return None
        self.regions += 1
        self.mirrors, self.unfilled = {}, {}
        self.lock, self.region = threading.RLock(), self.regions
        return len(self.nodes)

    def end_checkpoint(self, Py_ssize_t start):
        cdef Node node = Node.__new__(Node)
        node.kind, node.op, self.region = CHECKPOINT, self.nodes[start:], 0
        self.nodes[start:] = [node]
        self.mirrors, self.unfilled = {}, {}
        drop_unneeded_sources(<list>node.op)

    def finish(self, outputs, Py_ssize_t rows=1):
        """`rows` is how many cotangents will be pulled as one batch."""
        cdef FinishedTape finished = FinishedTape.__new__(FinishedTape)
        finished.nodes, finished.arguments, finished.tracks = self.nodes, self.arguments, self.tracks
        finished.outputs, finished.watch = [self.edge_to(value) for value in outputs], self.watch
        finished.is_compact = len(self.nodes) == 1 and (<Node>self.nodes[0]).kind == COMPACT
        if self.budget is not None:
            self.budget.use(finished.outputs)
            finished.stretches = self.budget.stretches(rows)
        return finished


cdef bint is_same_view(ndarray target, value) except -1:
    if type(value) is not ndarray or root_of(<ndarray>value) is not root_of(target):
        return False
    cdef cnp.ndarray view = (<ndarray>value).view
    return view.data == target.view.data and cnp.PyArray_ISWRITEABLE(target.view) and place_like(view, 0).matches(target.view)


cdef ndarray unbatched(ndarray array):
    """The array that has the values of every example."""
    while (level := batch_level_of(array)) is not None:
        array = level.batch_of(array)
    return array


cdef bint same_bytes(cnp.ndarray copy, cnp.ndarray view) except -1:
    if cnp.PyArray_ISONESEGMENT(view) and (<object>copy).strides == (<object>view).strides:
        return memcmp(copy.data, view.data, cnp.PyArray_NBYTES(view)) == 0
    if view.ndim > 1 and copy.strides[view.ndim - 1] == view.strides[view.ndim - 1] == view.itemsize:
        return same_rows(copy, view, copy.data, view.data, 0)
    return copy.tobytes() == view.tobytes()


cdef bint same_rows(cnp.ndarray copy, cnp.ndarray view, char* copied, char* viewed, int axis) noexcept:
    cdef npy_intp index
    if axis == view.ndim - 1:
        return memcmp(copied, viewed, view.shape[axis] * view.strides[axis]) == 0
    for index in range(view.shape[axis]):
        if not same_rows(copy, view, copied + index * copy.strides[axis], viewed + index * view.strides[axis], axis + 1):
            return False
    return True
