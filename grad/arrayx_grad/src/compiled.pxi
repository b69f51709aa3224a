# A run of compiled code is one node, which changes the adjoints of its arrays in place.

def takes_compiled_nodes(Tape tape not None):
    """Not if it needs each operation: to replay it, as under a memory limit, or to look for a NaN."""
    return not tape.region and tape.watch is None


def follow_compiled(Tape tape not None, ndarray array not None):
    """For an array that owns memory which compiled code has made, or is first to write."""
    tape.follow(array, frame_of(array))


def record_compiled(Tape tape not None, list arrays not None, list created not None, list saved not None, pull):
    """`pull(adjoints, saved)` gets the adjoint of each array, laid out as in the block's shadow.

    `created` are the owners that it brought onto the tape, and `saved` the arrays that it reads again.
    """
    cdef Node node = Node.__new__(Node)
    cdef Py_ssize_t before = hide(tape.depth)
    try:
        node.kind, node.op, node.indices = COMPILED, pull, tape.keep(tuple(saved))
    finally:
        hide(before)
    node.inputs = [tape.edge_to(array) for array in arrays]
    node.output = tuple([tape.edge_to(array) for array in created])
    tape.nodes.append(node)


cdef int pull_compiled(Reversal reversal, Node node) except -1:
    cdef Edge edge
    if any([reversal.shadow(edge).value is not None for edge in node.inputs]):
        node.op([reversal.shadow(edge).writable(edge.place) for edge in node.inputs], restored(node.indices))
    for edge in <tuple>node.output:
        reversal.take(edge)
    return 0
