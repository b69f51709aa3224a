# Inside a checkpoint, a value that the tape would save is computed again in the backward pass.
#
# A *source* says how to get a value then. It is an `Edge` for memory that the checkpoint's own
# nodes can rebuild, and otherwise whatever `Tape.keep` gave.
#
# The results of its operations can be rebuilt. So can a block that it writes, from a RESTORE node
# that has the block's earlier values. Exposed memory may change unseen, so a *mirror* of it has what
# the replay will, and each read is compared with that.

cdef object source_text = lazy.Module("arrayx_signatures.core.rewriting.source")
cdef tuple CASTS = ("ignore", None, numpy.exceptions.ComplexWarning, None, 0)


cdef inline npy_intp bytes_in(Place place) noexcept:
    return place.size() * place.dtype.itemsize


cdef object source_of(Tape tape, value):
    """What will give the present values of `value` in the replay."""
    if type(value) is tuple or type(value) is list:
        return type(value)([source_of(tape, item) for item in value])
    cdef Track track = track_of(tape, value)
    if tape.budget is not None:
        return source_within_limit(tape, track, value)
    if track is None:
        return tape.keep(value)
    if track.region != tape.region == track.written_in:
        # Each write makes copies of what was saved. Once those add up, one of the block is less.
        track.saved_bytes += cnp.PyArray_NBYTES((<ndarray>value).view)
        if track.saved_bytes >= track.frame.size // 2:
            restore_here(tape, track, followed_by(tape, track, <ndarray>value))
    return tape.edge_to(value) if is_replayed(tape, track, <ndarray>value, True) else tape.keep(value)


cdef object source_once(Tape tape, value, dict known):
    """For the arrays of one node, as each use of exposed memory costs a comparison."""
    if not is_array(value):
        return source_of(tape, value)
    if id(value) not in known:
        known[id(value)] = source_of(tape, value)
    return known[id(value)]


cdef bint is_replayed(Tape tape, Track track, ndarray array, bint is_read) except -1:
    """Whether the open checkpoint can rebuild this part of a block."""
    if tape.region == 0 or track.region != tape.region:
        return False
    if is_read and track.index in tape.mirrors:
        before_read(array)
        if not same_bytes(mirrored(tape, track, locate(track.frame, array)), array.view):
            track.region = track.saved_bytes = 0
    return track.region != 0


cdef cnp.ndarray mirrored(Tape tape, Track track, Place place):
    cdef ndarray mirror = tape.mirrors[track.index]
    return mirror.view if place is None else view_at(mirror, place.offset, place).view


cdef object keep_for_replay(Tape tape, value):
    return tape.keep(value) if tape.budget is None else tape.budget.hold(tape.keep(value), tape.depth)


cdef ndarray followed_by(Tape tape, Track track, ndarray array):
    """The whole block that `array` is in."""
    while array.root is not None and find_tracer(array.root, tape) is track:
        array = array.root
    return array


cdef object start_from(Tape tape, ndarray whole):
    """The source for a RESTORE node."""
    if tape.budget is None:
        return tape.keep(whole)
    return source_within_limit(tape, None, whole)


cdef int restore_here(Tape tape, Track track, ndarray array) except -1:
    if not is_private(array):
        if track.frame.device is not None or batch_level_of(array) is not None:
            return 0  # its values cannot be compared
        before_read(array)
        if tape.budget is not None and track.index not in tape.mirrors:
            tape.budget.fixed += track.frame.size
        tape.mirrors[track.index] = blank_shadow(track.frame)
        numpy.copyto(mirrored(tape, track, None), array.view)
    return join_checkpoint(tape, track, restoring(start_from(tape, array)))


cdef Node restoring(source):
    """With None, the block starts as zeros, or is all written before it is read."""
    cdef Node node = Node.__new__(Node)
    node.kind, node.sources = RESTORE, None if source is None else [source]
    return node


cdef Node start_of_block(Tape tape, ndarray target, Place place, tuple indices, int mode):
    """For a block that a write is about to bring onto the tape: its RESTORE node, if that is cheap."""
    cdef ndarray top = owner(target)
    if mode == FILL and place is None:
        return restoring(None)
    if not is_private(top):
        return None
    if (mode == FILL and not indices) or recipe_of(tape, top) is not None:
        return restoring(start_from(tape, top))  # `note_write` drops it if every part is filled
    return restoring(None) if is_all_zeros(top) else None


cdef bint is_all_zeros(ndarray top) except -1:
    cdef npy_intp size = cnp.PyArray_NBYTES(top.view)
    if level_of(top, None) is not None or top.device != "cpu" or is_deferred(top):
        return False
    if size == 0 or not cnp.PyArray_ISONESEGMENT(top.view):
        return False
    return top.view.data[0] == 0 and memcmp(top.view.data, top.view.data + 1, size - 1) == 0


cdef int join_checkpoint(Tape tape, Track track, Node start) except -1:
    track.region, start.output = tape.region, new_edge(track, None)
    tape.unfilled[track.index] = start, track.frame.size
    return tape.append(start)


cdef int note_write(Tape tape, Track track, Node write, ndarray target, tuple indices) except -1:
    cdef Node start
    if track.written_in != tape.region:
        track.written_in, track.saved_bytes = tape.region, 0
    start, missing = tape.unfilled.pop(track.index, (None, 0))
    if track.region != tape.region:
        return 0
    if write.sources is None:
        track.region = track.saved_bytes = 0  # it joined during this write, which the replay lacks
    elif track.index in tape.mirrors:
        before_read(target)
        mirror = mirrored(tape, track, (<Edge>write.output).place)
        if indices:
            key = tuple([values_of(x) if is_array(x) else x for x in indices])
            mirror[key] = (<object>target.view)[key]
        else:
            eagerly(store_values, mirror, target.view)
    elif start is not None and write.mode == FILL and not write.indices:
        missing -= cnp.PyArray_NBYTES(target.view)
        if missing:
            tape.unfilled[track.index] = start, missing
        else:
            start.sources = None
    return 0


def store_values(target, values):
    store(wrap_memory(target, PRIVATE), (), values, ASSIGN)  # unlike NumPy, with every thread


cdef int note_uses(source, set needed, list frees) except -1:
    """Going backward, the first use of a block that is seen is its last."""
    if type(source) is Edge and (<Edge>source).index not in needed:
        needed.add((<Edge>source).index)
        frees.append((<Edge>source).index)
    elif type(source) is tuple or type(source) is list:
        for item in source:
            note_uses(item, needed, frees)
    return 0


cdef list steps_of(list nodes):
    """Each node, whether it leads to some formula's argument, and the blocks that it is last to use."""
    cdef set needed = set()
    cdef list steps = [], frees = []
    cdef Node node
    cdef Edge edge
    cdef bint runs
    for node in reversed(nodes):
        note_uses(node.indices, needed, frees)
        for edge in node.inputs if node.kind == PRIMITIVE else ():
            note_uses(edge.arguments, needed, frees)
        runs = False
        if node.sources is not None:
            for edge in node.output if type(node.output) is tuple else (node.output,):
                runs |= edge is not None and edge.index in needed
            if runs:
                note_uses(node.sources, needed, frees)
        steps.append((node, runs, tuple(frees)))
        del frees[:]
    steps.reverse()
    return steps


cdef int drop_unneeded_sources(list nodes) except -1:
    for node, runs, _ in steps_of(nodes):
        if not runs:
            (<Node>node).sources = None
    return 0


cdef dict replay(list steps, dict blocks, dict arguments):
    """Run ops again on `blocks`. Unless `arguments` is None, fill it with what each formula saved."""
    cdef Node node
    cdef Edge edge
    with source_text.ignoring_warnings(CASTS):  # they have been given, or silenced
        for node, runs, frees in steps:
            flush_on_beat(node)
            if arguments is not None and node.indices:
                arguments[node] = recomputed(node.indices, blocks)
            if runs:
                run_again(node, blocks)
            if arguments is not None and node.kind == PRIMITIVE:
                for edge in node.inputs:
                    arguments[edge] = [recomputed(source, blocks) for source in edge.arguments]
            for index in frees:
                del blocks[index]
    return arguments


cdef int run_again(Node node, dict blocks) except -1:
    cdef Edge edge
    values = [restored(recomputed(source, blocks)) for source in node.sources]
    if node.kind == WRITE:
        edge = <Edge>node.output
        target = (<Shadow>blocks.setdefault(edge.index, new_shadow(edge.frame))).writable(edge.place)
        store(target, restored(recomputed(node.indices, blocks)), values[0], ASSIGN if node.mode == FILL else node.mode)
        return 0
    result = values[0] if node.kind == RESTORE else node.op(*values, **(node.parameters or {}))
    for edge, part in zip(node.output, result) if type(result) is tuple else [(node.output, result)]:
        if edge is not None:
            blocks[edge.index] = Shadow(edge.frame, part)
    return 0


cdef object recomputed(source, dict blocks):
    """A source's value at this point of the replay, in a form that later writes leave alone."""
    if type(source) is tuple or type(source) is list:
        return type(source)([recomputed(item, blocks) for item in source])
    if type(source) is not Edge:
        return source
    cdef Shadow block = blocks[(<Edge>source).index]
    value = block.read((<Edge>source).place)
    return save(<ndarray>value) if block.owned else value
