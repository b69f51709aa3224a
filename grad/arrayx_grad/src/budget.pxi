# A tape with a memory limit is one checkpoint from end to end, which is replayed a stretch at a time.
#
# A *cut* is a position that a replay can start from. It has a snapshot of each older block that the
# nodes up to the next cut use, taken at the first such use. The length of the run is not known, so
# cuts start close together, and are merged whenever their snapshots outweigh one stretch. Both then
# grow as the square root of the run. `schedule.py` splits the stretches that are still too long.

cdef enum:
    # What Python's objects take, in bytes.
    NODE_BYTES = 480
    SOURCE_BYTES = 200
    ARRAY_BYTES = 400


cdef struct Block:
    Py_ssize_t size, first_use, last_use, writes
    Py_ssize_t saved_views  # the bytes that formulas have saved of it since its last write
    uint64_t latest_view    # a hash of the last of them, as one that is saved again shares its copy
    bint is_saved
    bint is_kept  # whether its present values are kept anyway, so that a snapshot costs nothing


@cython.final
cdef class Cut:
    cdef Py_ssize_t position
    cdef Py_ssize_t saved  # what a replay of all the earlier nodes would save
    cdef dict snapshots    # (frame, kept values, version) by the index of a block


@cython.final
@cython.auto_pickle(False)
cdef class Budget:
    """What a tape holds, and what its replay will. Past the limit it only counts, for the error."""

    cdef Py_ssize_t limit
    cdef Py_ssize_t weight     # how many arrays stand behind each one, for the outer transforms
    cdef Py_ssize_t fixed      # records and constants, which no schedule can drop
    cdef Py_ssize_t in_cuts, saved, stride, position
    cdef bint is_exceeded, is_on_beat
    cdef Metronome metronome
    cdef object saved_before   # for each position, the value that `saved` had
    cdef list cuts
    cdef dict versions         # how many cuts share each snapshot
    cdef dict constants        # [weak reference, writes, bytes by view] by id
    cdef Block* blocks
    cdef Py_ssize_t count, room

    def __cinit__(self, Py_ssize_t limit, Py_ssize_t weight):
        self.limit, self.weight, self.stride = limit, weight, SMALL_BYTES
        self.saved_before, self.cuts, self.versions, self.constants = array.array("q", [0]), [], {}, {}
        self.metronome = Metronome()
        self.cut()

    def __dealloc__(self):
        PyMem_Free(self.blocks)

    # Counting

    cdef int add_block(self, Frame frame) except -1:
        if self.count == self.room:
            grown = <Block*>PyMem_Realloc(self.blocks, (2 * self.room + 16) * sizeof(Block))
            if grown == NULL:
                raise MemoryError
            self.blocks, self.room = grown, 2 * self.room + 16
        size = self.weight * (frame.size + ARRAY_BYTES)
        self.blocks[self.count] = Block(size, self.position, self.position, 0, 0, 0, False, False)
        self.count += 1
        return 0

    cdef int add_node(self, Node node) except -1:
        cdef Block* block
        self.fixed += NODE_BYTES + SOURCE_BYTES * len(node.sources or ())
        self.saved += SOURCE_BYTES
        self.metronome.hear(node)
        node.is_on_beat, self.is_on_beat = self.is_on_beat, False
        for edge in node.inputs or ():
            if edge is not None:
                self.fixed += SOURCE_BYTES
                self.add_saved((<Edge>edge).arguments)
        self.use(node.inputs)
        self.use(node.output)
        self.add_saved(node.indices)
        if node.kind == WRITE or node.kind == RESTORE:
            block = &self.blocks[(<Edge>node.output).index]
            self.saved += block.saved_views  # the write makes copies of them
            block.saved_views, block.is_kept = 0, node.kind == RESTORE and is_by_value(node)
            block.writes += 1
        self.position += 1
        self.saved_before.append(self.saved)
        return 0

    cdef int use(self, edges) except -1:
        """Note that these blocks need their adjoints up to here."""
        if type(edges) is Edge:
            self.blocks[(<Edge>edges).index].last_use = max(self.position, self.blocks[(<Edge>edges).index].last_use)
        elif edges is not None:
            for edge in edges:
                self.use(edge)
        return 0

    cdef int add_saved(self, source) except -1:
        cdef Block* block
        cdef Edge edge
        if type(source) is Edge:
            edge = <Edge>source
            block = &self.blocks[edge.index]
            if not block.saved_views or block.latest_view != hash_of(edge.place):
                block.saved_views += self.weight * bytes_in(edge.place or edge.frame.memory)
            block.latest_view = hash_of(edge.place)
            self.saved += self.weight * ARRAY_BYTES + (0 if block.is_saved or block.is_kept else block.size)
            self.fixed, block.is_saved = self.fixed + SOURCE_BYTES, not block.is_kept
        elif type(source) is tuple or type(source) is list:
            for item in source:
                self.add_saved(item)
        return 0

    cdef object hold(self, kept, Py_ssize_t since):
        """Count what `Tape.keep` gave, and return it. Memory older than `since` is the caller's."""
        if type(kept) is Saved:
            self.hold_until_written((<Saved>kept).array, since)
        elif is_array(kept) or is_exact_numpy(kept):
            layout = (<ndarray>kept).view if is_array(kept) else kept
            if self.entry_for(layout) is None:
                self.fixed += self.weight * (cnp.PyArray_NBYTES(<cnp.ndarray>layout) + ARRAY_BYTES)
                self.constants[id(layout)] = [weakref.ref(layout), 0, {}]
        return kept

    cdef list entry_for(self, holder):
        entry = self.constants.get(id(holder))
        return entry if entry is not None and entry[0]() is holder else None

    cdef int hold_until_written(self, ndarray view, Py_ssize_t since) except -1:
        """A saved view keeps its whole block alive, and is copied at the next write."""
        cdef ndarray top = owner(view)
        entry = self.entry_for(top)
        if entry is None:
            entry = self.constants[id(top)] = [weakref.ref(top), top.memory.writes, {}]
            self.fixed += 0 if predates(top, since) else self.weight * cnp.PyArray_NBYTES(top.view)
        self.count_copies(entry)
        entry[2][<size_t>view.view.data, view.shape, view.strides] = cnp.PyArray_NBYTES(view.view)
        self.fixed += self.weight * ARRAY_BYTES
        return 0

    cdef int count_copies(self, list entry) except -1:
        top = entry[0]() if entry[2] else None
        if top is not None and entry[1] != (<ndarray>top).memory.writes:
            self.fixed += self.weight * sum(entry[2].values())
            entry[1:] = (<ndarray>top).memory.writes, {}
        return 0

    # Cuts

    cdef int before_node(self) except -1:
        """Cut here if it is time to. No cut may come between the use of a source and its node."""
        while len(self.cuts) > 1 and self.in_cuts > min(2 * self.stride, (self.limit - self.fixed) // 2):
            self.merge_cuts()
        self.is_exceeded = self.fixed > self.limit
        cdef Py_ssize_t length = self.saved - (<Cut>self.cuts[-1]).saved
        if self.metronome.strikes(self):
            self.is_on_beat = True
            flush_thread("a memory limit")
            if length >= self.stride:
                self.cut()
        elif length >= 2 * self.stride and not is_recording():
            self.cut()
        return 0

    cdef Py_ssize_t quietest(self, Py_ssize_t count) except -1:
        """Which of the latest nodes has the least of their results alive before it.

        The last third is left out, as what they make may yet be used.
        """
        cdef Py_ssize_t index = self.count - 1, start = self.position - count
        cdef list changes = [0] * (count + 2)
        while index >= 0 and self.blocks[index].first_use >= start:
            changes[self.blocks[index].first_use - start + 1] += self.blocks[index].size
            changes[self.blocks[index].last_use - start + 1] -= self.blocks[index].size
            index -= 1
        return count // 3 + numpy.cumsum(changes)[count // 3 : 2 * count // 3].argmin()

    cdef int cut(self) except -1:
        cdef Cut cut = Cut.__new__(Cut)
        cut.position, cut.saved, cut.snapshots = self.position, self.saved, {}
        self.cuts.append(cut)
        return 0

    cdef bint is_first_use(self, Py_ssize_t index) except -1:
        """Note a use of a block, and say whether it is the first since the last cut."""
        previous, self.blocks[index].last_use = self.blocks[index].last_use, self.position
        return previous < (<Cut>self.cuts[-1]).position

    cdef int add_snapshot(self, Track track, kept) except -1:
        cdef Block* block = &self.blocks[track.index]
        version = track.index, block.writes, 0 if block.is_kept else block.size
        (<Cut>self.cuts[-1]).snapshots[track.index] = track.frame, kept, version
        return self.share(version, 1)

    cdef int share(self, tuple version, int change) except -1:
        cdef Py_ssize_t before = self.versions.pop(version, 0)
        if before + change:
            self.versions[version] = before + change
        self.in_cuts += change * (ARRAY_BYTES + (0 if before and before + change else version[2]))
        return 0

    cdef int merge_cuts(self) except -1:
        """Lengthen the stride, and join each stretch that is now too short to the next."""
        cdef Cut cut, earlier = self.cuts[0]
        cuts, self.cuts, self.stride = self.cuts[1:], [earlier], min(2 * self.stride, self.saved + 1)
        for cut in cuts:
            if cut.saved - earlier.saved >= self.stride:
                self.cuts.append(earlier := cut)
                continue
            for index, snapshot in cut.snapshots.items():
                # A block that the earlier stretch left alone had the same values at its start.
                if index not in earlier.snapshots and self.blocks[<Py_ssize_t>index].first_use < earlier.position:
                    earlier.snapshots[index] = snapshot
                else:
                    self.share(snapshot[2], -1)
        return 0

    cdef list stretches(self, Py_ssize_t rows):
        """Each cut, with the plan for reversing the nodes up to the next. `rows` are pulled at once."""
        cdef Cut cut
        for entry in self.constants.values():
            self.count_copies(entry)
        blocks = numpy.empty((4, self.count), numpy.int64)
        cdef cnp.int64_t[:, :] columns = blocks
        for index in range(self.count):
            columns[0, index], columns[1, index] = self.blocks[index].first_use, self.blocks[index].last_use
            columns[2, index] = self.blocks[index].size
            columns[3, index] = self.blocks[index].is_kept and self.blocks[index].writes == 1
        costs = Costs(self.saved_before, *blocks, rows)
        while True:
            ends = [cut.position for cut in self.cuts] + [self.position]
            plans = costs.plans(ends, self.limit - self.fixed - self.in_cuts)
            if plans is not None:
                return list(zip(self.cuts, plans))
            if len(self.cuts) == 1:
                return [(self.cuts[0], costs.last_resort(self.limit, self.fixed))]
            self.merge_cuts()


cdef uint64_t hash_of(Place place) noexcept:
    cdef int item
    if place is None:
        return 0
    cdef uint64_t total = place.offset + 1
    for item in range(2 * place.ndim):  # the strides follow the shape
        total = total * 1000003 + place.shape[item]
    return total


cdef inline bint is_by_value(Node restore) except -1:
    return restore.sources is not None and type(restore.sources[0]) is not Edge


cdef object source_within_limit(Tape tape, Track track, value):
    if track is None:
        track = recipe_of(tape, value)
    if track is None or not enlist(tape, track, <ndarray>value, True):
        return keep_for_replay(tape, value)
    return new_edge(track, locate(track.frame, <ndarray>value))


cdef object source_of_residual(Tape tape, value):
    if type(value) is FinishedTape:
        hold_nodes(tape, (<FinishedTape>value).nodes)
    elif recipe_of(tape, value) is not None:
        return source_of(tape, value)
    return tape.budget.hold(value, tape.depth)


cdef int hold_nodes(Tape tape, held) except -1:
    """Count all that another tape has saved."""
    if type(held) is Node:
        tape.budget.fixed += NODE_BYTES
        hold_nodes(tape, ((<Node>held).op, (<Node>held).inputs, (<Node>held).indices, (<Node>held).sources))
    elif type(held) is CompactStore:
        tape.budget.fixed += (<CompactStore>held).arena.size
    elif type(held) is Edge:
        tape.budget.fixed += SOURCE_BYTES
        hold_nodes(tape, (<Edge>held).arguments)
    elif type(held) is list or type(held) is tuple:
        for item in held:
            hold_nodes(tape, item)
    else:
        tape.budget.hold(held, tape.depth)
    return 0


cdef bint enlist(Tape tape, Track track, ndarray array, bint is_read) except -1:
    """Make sure that a replay from the last cut has this block. False if none can."""
    cdef bint is_first = tape.budget.is_first_use(track.index)
    cdef ndarray whole = owner(array) if type(track) is Recipe else followed_by(tape, track, array)
    if not is_replayed(tape, track, whole if is_first else array, is_read or is_first):
        restore_here(tape, track, whole)
    elif is_first:
        tape.budget.add_snapshot(track, tape.keep(whole))
    return track.region != 0


cdef int reverse_stretches(Reversal reversal, list nodes, list stretches, bint consume) except -1:
    cdef Cut cut
    while stretches:
        cut, plan = stretches.pop()
        blocks = {index: Shadow(frame, restored(kept)) for index, (frame, kept, _) in cut.snapshots.items()}
        reverse_plan(reversal, nodes, plan, blocks)
        if consume:
            del nodes[cut.position :]
            cut.snapshots.clear()
    return 0


cdef int reverse_plan(Reversal reversal, list nodes, plan, dict blocks) except -1:
    """`blocks` has the values at the start of the plan, and is used up."""
    cdef Shadow block
    cdef list steps = steps_of(nodes[plan.start : plan.stop]), starts = []
    if not plan.parts:
        arguments, steps = replay(steps, blocks, {}), None
        blocks.clear()
        flush_thread("a memory limit")
        return reversal.run(nodes[plan.start : plan.stop], arguments)
    for part in plan.parts[:-1]:
        for block in blocks.values():
            block.owned = False
        starts.append({index: Shadow(block.frame, block.value) for index, block in blocks.items()})
        replay(steps[part.start - plan.start : part.stop - plan.start], blocks, None)
    starts.append(blocks)
    steps = block = None
    for part in reversed(plan.parts):
        reverse_plan(reversal, nodes, part, starts.pop())
    return 0
