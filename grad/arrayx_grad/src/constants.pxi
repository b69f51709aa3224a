# Under a memory limit, the constants that the function computes are replayed too: masks, indices,
# forcing and noise would otherwise have to be kept for every step.
#
# Such an array has a *recipe*: a block on the tape, whose nodes have sources but no derivative.

@cython.final
@cython.no_gc
cdef class Recipe(Track):
    """It is no tracer of the array, which stays plain."""

    cdef Py_ssize_t writes  # how many had been announced when its nodes last gave the array's values


cdef Recipe recipe_of(Tape tape, value):
    """The block that has the present values of a constant, or None."""
    if type(value) is not ndarray:
        return None
    cdef ndarray top = owner(<ndarray>value)
    cdef Recipe recipe = None if top.extras is None else top.extras.get("recipe")
    if recipe is None or recipe.level is not tape or not is_private(top):
        return None
    if top.memory.writes != recipe.writes + (tape.own_writes if tape.writing is top else 0):
        return None
    if recipe.frame.memory.offset != <npy_intp>top.view.data or not recipe.frame.memory.matches(top.view):
        return None  # it was resized
    return recipe if (<ndarray>value).view.descr is top.view.descr else None


cdef Recipe new_recipe(Tape tape, ndarray top):
    cdef Recipe recipe = Recipe.__new__(Recipe)
    recipe.level, recipe.region, recipe.writes = tape, tape.region, top.memory.writes
    tape.number(recipe, frame_of(top))
    top.extras = {**(top.extras or {}), "recipe": recipe}
    return recipe


cdef bint deserves_recipe(Tape tape, ndarray array) except -1:
    """Whether it is a new, plain array, and larger than the records that would replace it."""
    if array.root is not None or array.storage is not None or recipe_of(tape, array) is not None:
        return False
    if not (is_private(array) and holds_numbers(array.view) and cnp.PyArray_ISONESEGMENT(array.view)):
        return False
    return array.memory.created_at >= tape.depth and cnp.PyArray_NBYTES(array.view) >= SMALL_BYTES // 4


cdef tuple IMMUTABLE = (type(None), type(...), int, float, complex, str, type, numpy.dtype, numpy.number, numpy.bool)


cdef bint is_immutable(value) except -1:
    if type(value) is tuple:
        return all([is_immutable(item) for item in <tuple>value])
    if type(value) is slice:
        return is_immutable((value.start, value.stop, value.step))
    return isinstance(value, IMMUTABLE) and not is_array(value)


cdef bint is_ingredient(Tape tape, value, ndarray result) except -1:
    """Whether the tape can give an operand again, for no more memory than the result would take."""
    if type(value) is tuple or type(value) is list:
        return len(value) <= MAX_DIMS and all([is_ingredient(tape, item, result) for item in value])
    if not (is_array(value) or is_number_array(value)):
        return is_immutable(value)
    if is_array(value):
        if value is result or not holds_numbers((<ndarray>value).view):
            return False
        if track_of(tape, value) is not None or recipe_of(tape, value) is not None:
            return True
        if is_private(<ndarray>value) and predates(<ndarray>value, tape.depth):
            return True
    return value.size <= result.size


cdef int note_constant(Tape tape, function, tuple operands, dict parameters, ndarray result) except -1:
    if not (deserves_recipe(tape, result) and is_ingredient(tape, operands, result)):
        return 0
    if parameters and not is_immutable(tuple(parameters.values())):
        return 0
    cdef Node node = Node.__new__(Node)
    tape.budget.before_node()
    node.kind, node.op, node.parameters = CONSTANT, function, parameters
    node.sources = [source_of(tape, value) for value in operands]
    node.output = new_edge(new_recipe(tape, result), None)
    return tape.append(node)


cdef int store_constant(Tape tape, ndarray target, tuple indices, value, int mode) except -1:
    """Run a write, and keep the target's recipe up to date. A tracked write starts from it."""
    cdef ndarray top = owner(target)
    cdef Node node = None
    cdef bint is_constant = innermost_level((target, value, *indices)) is None
    cdef Py_ssize_t before = hide(tape.depth)
    try:
        if mode == FILL and top.memory.writes == 0 and (is_constant or target is not top):
            note_constant(tape, ax.empty.on_host, (top.shape, top.view.descr), None, top)
        if is_constant:
            node = constant_write(tape, target, indices, value, mode)
    finally:
        hide(before)
    tape.writing, tape.own_writes, tape.witnesses = top, 0, False
    try:
        store(target, indices, value, mode)
    finally:
        tape.writing, tape.witnesses = None, True
    if node is not None:
        (<Recipe>top.extras["recipe"]).writes += tape.own_writes
        tape.append(node)
    return 0


cdef Node constant_write(Tape tape, ndarray target, tuple indices, value, int mode):
    """The node for a write that is about to happen. None if the target is to have no recipe."""
    cdef Recipe recipe = recipe_of(tape, target)
    if recipe is None or not is_ingredient(tape, (value, indices), owner(target)):
        return None
    cdef Node node = Node.__new__(Node)
    tape.budget.before_node()
    node.kind, node.mode, node.inputs = WRITE, mode, []
    node.sources, node.indices = [source_of(tape, value)], source_of(tape, indices)
    enlist(tape, recipe, target, False)
    node.output = new_edge(recipe, locate(recipe.frame, target))
    return node
