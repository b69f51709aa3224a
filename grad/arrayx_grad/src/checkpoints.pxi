# Inside a checkpoint, a value that the tape would save is computed again in the backward pass.
#
# A *source* says how to get a value then. It is an `Edge` for memory that the checkpoint's own
# nodes can rebuild, and otherwise whatever `Tape.keep` gave.

cdef int note_uses(source, set needed, Node node) except -1:
    """Going backward, the first use of a block that is seen is its last."""
    if type(source) is Edge and (<Edge>source).index not in needed:
        needed.add((<Edge>source).index)
        node.frees += ((<Edge>source).index,)
    elif type(source) is tuple or type(source) is list:
        for item in source:
            note_uses(item, needed, node)
    return 0


cdef int drop_unneeded_sources(list nodes) except -1:
    """Keep the operands of only those nodes whose results lead to some formula's argument."""
    cdef set needed = set()
    cdef Node node
    cdef Edge edge
    for node in reversed(nodes):
        node.frees = ()
        if node.kind == PRIMITIVE:
            for edge in node.inputs:
                note_uses(edge.arguments, needed, node)
        if node.sources is not None:
            outputs = node.output if type(node.output) is tuple else (node.output,)
            if any([edge is not None and edge.index in needed for edge in outputs]):
                note_uses(node.sources, needed, node)
            else:
                node.sources = None
    return 0


cdef dict replay(list nodes):
    """Run a checkpoint's ops again, and return the arguments for each of their formulas."""
    cdef dict blocks = {}, arguments = {}
    cdef Node node
    cdef Edge edge
    for node in nodes:
        if node.sources is not None:
            run_again(node, blocks)
        if node.kind == PRIMITIVE:
            for edge in node.inputs:
                arguments[edge] = [recomputed(source, blocks) for source in edge.arguments]
        for index in node.frees:
            del blocks[index]
    return arguments


cdef int run_again(Node node, dict blocks) except -1:
    cdef Edge edge
    values = [restored(recomputed(source, blocks)) for source in node.sources]
    if node.kind == WRITE:
        edge = <Edge>node.output
        target = (<Shadow>blocks.setdefault(edge.index, new_shadow(edge.frame))).writable(edge.place)
        store(target, restored(node.indices), values[0], ASSIGN if node.mode == FILL else node.mode)
        return 0
    result = values[0] if node.kind == RESTORE else node.op(*values, **(node.parameters or {}))
    for edge, part in zip(node.output, result) if type(result) is tuple else [(node.output, result)]:
        if edge is not None:
            blocks[edge.index] = Shadow(edge.frame, part)
    return 0


cdef object recomputed(source, dict blocks):
    """A source's value at this point of the replay, in a form that later writes leave alone."""
    if type(source) is tuple:
        return tuple([recomputed(item, blocks) for item in <tuple>source])
    if type(source) is not Edge:
        return source
    cdef Shadow block = blocks[(<Edge>source).index]
    value = block.read((<Edge>source).place)
    return save(<ndarray>value) if block.owned else value
