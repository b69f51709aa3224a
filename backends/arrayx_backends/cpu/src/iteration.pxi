# Running a strided loop over broadcast operands: order the axes as NumPy would, merge
# those that are contiguous, hoist short ones, and cut the rest into tasks.

cdef enum:
    SHORT_AXIS = 8
    MAX_HOISTED = 64
    BLOCK = 512  # elements cast, or revisited for a hoisted axis, at a time


# How an operand lies over the hoisted axes, which make a row, and the axis outside them.
cdef enum Spread:
    PACKED
    CONSTANT
    SAME_ROWS
    ONE_PER_ROW
    SCATTERED


cdef struct Iteration:
    Loop loop
    void* loop_data
    int operands  # the output is the last
    int ndim      # axes run from the innermost outwards
    npy_intp size, task_size
    npy_intp shape[MAX_LOOP_DIMS]
    npy_intp strides[MAX_LOOP_DIMS][MAX_OPERANDS]
    char* data[MAX_OPERANDS]
    Loop casts[MAX_OPERANDS]
    npy_intp itemsizes[MAX_OPERANDS]     # as the loop reads them
    npy_intp stored_sizes[MAX_OPERANDS]  # before any cast
    bint casting
    # Several of NumPy's loops go wrong on a strided output, which NumPy seldom gives them.
    # For those that are not known to cope, this copies it out from a contiguous block.
    Loop scatter
    bint needs_dense_output, may_hoist, may_reverse
    bint uses_vectors  # whether the loop is much quicker on contiguous inputs
    int hoisted   # how many positions the hoisted axes have; 1 if there are none
    npy_intp hoisted_offsets[MAX_OPERANDS][MAX_HOISTED]
    # Whether inputs are packed like the output, so that one call covers all those positions.
    bint packs
    Spread spreads[MAX_OPERANDS]


cdef inline void start_plan(Iteration* walk, Loop loop, void* loop_data) noexcept:
    walk.loop, walk.loop_data = loop, loop_data
    walk.operands = walk.ndim = 0
    walk.casting = walk.needs_dense_output = walk.packs = walk.may_reverse = False
    walk.uses_vectors = False
    walk.may_hoist, walk.scatter = True, NULL
    walk.hoisted = 1


cdef inline bint add_operand(Iteration* walk, Operand* operand, int kind) noexcept:
    """Broadcast in an operand that the loop reads as `kind`. False if that cannot be done."""
    cdef int axis, other, slot = walk.operands
    cdef npy_intp length
    if not materialize(operand, kind):
        return False
    walk.casts[slot] = NULL
    if operand.kind != kind:
        walk.casts[slot] = cast_loop(operand.kind, kind)
        walk.casting = True
        if walk.casts[slot] == NULL:
            return False
    for axis in range(walk.ndim, operand.ndim):
        walk.shape[axis] = 1
        for other in range(slot):
            walk.strides[axis][other] = 0
    walk.ndim = max(walk.ndim, operand.ndim)
    for axis in range(walk.ndim):
        length = operand.shape[operand.ndim - 1 - axis] if axis < operand.ndim else 1
        if length == 1:
            walk.strides[axis][slot] = 0
        elif walk.shape[axis] == length or walk.shape[axis] == 1:
            walk.shape[axis] = length
            walk.strides[axis][slot] = operand.strides[operand.ndim - 1 - axis]
        else:
            return False
    walk.data[slot] = operand.data
    walk.itemsizes[slot], walk.stored_sizes[slot] = ITEMSIZE[kind], ITEMSIZE[operand.kind]
    walk.operands += 1
    return True


cdef inline npy_intp magnitude(npy_intp stride) noexcept nogil:
    return -stride if stride < 0 else stride


cdef int compare_axes(Iteration* walk, int inner, int outer) noexcept:
    """1 if every operand that can tell wants the axes swapped, -1 if not, 0 if none can."""
    cdef int slot, verdict = 0
    for slot in range(walk.operands):
        if walk.strides[inner][slot] != 0 and walk.strides[outer][slot] != 0:
            if magnitude(walk.strides[inner][slot]) <= magnitude(walk.strides[outer][slot]):
                return -1
            verdict = 1
    return verdict


cdef void sort_axes(Iteration* walk, int* order) noexcept:
    """Reorder the axes by stride, as NumPy's 'K' does. `order` gets their old positions."""
    cdef int axis, place, earlier, verdict
    for axis in range(walk.ndim):
        order[axis] = axis
    for axis in range(1, walk.ndim):
        place = axis
        for earlier in range(axis - 1, -1, -1):
            verdict = compare_axes(walk, earlier, axis)
            if verdict < 0:
                break
            if verdict > 0:
                place = earlier
        for earlier in range(axis, place, -1):
            swap_axes(walk, earlier, earlier - 1)
            order[earlier], order[earlier - 1] = order[earlier - 1], order[earlier]


cdef void swap_axes(Iteration* walk, int a, int b) noexcept:
    cdef int slot
    walk.shape[a], walk.shape[b] = walk.shape[b], walk.shape[a]
    for slot in range(walk.operands):
        walk.strides[a][slot], walk.strides[b][slot] = walk.strides[b][slot], walk.strides[a][slot]


cdef cnp.ndarray add_new_output(Iteration* walk, int kind, bint like_inputs):
    """Allocate the output, laid out like the inputs or else in C order."""
    cdef int order[MAX_LOOP_DIMS]
    cdef npy_intp shape[MAX_LOOP_DIMS]
    cdef npy_intp strides[MAX_LOOP_DIMS]
    cdef int axis, place, slot = walk.operands
    cdef bint permuted = False
    cdef npy_intp stride = ITEMSIZE[kind]
    like_inputs &= walk.ndim > 1
    if like_inputs:
        sort_axes(walk, order)
    for axis in range(walk.ndim):
        place = walk.ndim - 1 - (order[axis] if like_inputs else axis)
        permuted |= place != walk.ndim - 1 - axis
        shape[place] = walk.shape[axis]
        strides[place] = walk.strides[axis][slot] = stride
        stride *= walk.shape[axis]
    out = new_array(kind, walk.ndim, shape, strides if permuted and stride != 0 else NULL)
    walk.data[slot], walk.casts[slot], walk.itemsizes[slot] = out.data, NULL, ITEMSIZE[kind]
    walk.operands += 1
    return out


cdef inline void cast_output(Iteration* walk, int kind, int stored_kind) noexcept:
    """Let the loop write `kind` into a block, from which it is cast into the output."""
    walk.scatter, walk.itemsizes[walk.operands - 1] = cast_loop(kind, stored_kind), ITEMSIZE[kind]
    walk.needs_dense_output = walk.may_hoist = False


cdef void add_dense_output(Iteration* walk, cnp.ndarray out) noexcept:
    """Add an output of any shape, which takes the results in C order."""
    cdef int axis, slot = walk.operands
    cdef npy_intp stride = cnp.PyArray_ITEMSIZE(out)
    walk.data[slot], walk.casts[slot], walk.itemsizes[slot] = out.data, NULL, stride
    for axis in range(walk.ndim):
        walk.strides[axis][slot] = stride
        stride *= walk.shape[axis]
    walk.operands += 1


cdef bint add_output(Iteration* walk, out, int kind) noexcept:
    """Add an existing output. False unless it has the walk's shape and distinct elements."""
    cdef Operand target
    cdef int order[MAX_LOOP_DIMS]
    cdef int axis, slot = walk.operands
    cdef npy_intp reach = ITEMSIZE[kind]
    if not (read_array(out, &target) and target.kind == kind and is_writable(out)):
        return False
    if not add_operand(walk, &target, kind) or walk.ndim != target.ndim:
        return False
    for axis in range(walk.ndim):
        if walk.shape[axis] != target.shape[walk.ndim - 1 - axis]:
            return False
    if walk.ndim > 1:
        sort_axes(walk, order)
    walk.may_reverse = True
    if cnp.PyArray_ISONESEGMENT(<cnp.ndarray>out):
        return True
    for axis in range(walk.ndim):
        if walk.shape[axis] > 1:
            if magnitude(walk.strides[axis][slot]) < reach:
                return False
            reach += (walk.shape[axis] - 1) * magnitude(walk.strides[axis][slot])
    return True


cdef inline void reverse_descending_axes(Iteration* walk) noexcept:
    """Walk forwards where the output runs backwards and no input runs forwards, as NumPy does."""
    cdef int axis, slot
    cdef bint descends
    for axis in range(walk.ndim):
        descends = walk.strides[axis][walk.operands - 1] < 0
        for slot in range(walk.operands if descends else 0):
            descends &= walk.strides[axis][slot] <= 0
        for slot in range(walk.operands if descends else 0):
            walk.data[slot] += (walk.shape[axis] - 1) * walk.strides[axis][slot]
            walk.strides[axis][slot] = -walk.strides[axis][slot]


cdef void buffer_reversed_rows(Iteration* walk) noexcept:
    """Copy them into a buffer first, as NumPy does, since its loops are scalar on them."""
    cdef int slot
    for slot in range(walk.operands - 1):
        if walk.casts[slot] == NULL and walk.strides[0][slot] < 0:
            walk.casts[slot], walk.casting = copy_loop(walk.itemsizes[slot]), True


cdef inline void merge_axes(Iteration* walk) noexcept:
    cdef int axis, slot, kept = 0
    cdef bint contiguous
    walk.size = 1
    for axis in range(walk.ndim):
        walk.size *= walk.shape[axis]
        if walk.shape[axis] == 1:
            continue
        contiguous = kept > 0
        for slot in range(walk.operands if contiguous else 0):
            contiguous &= walk.strides[axis][slot] == walk.shape[kept - 1] * walk.strides[kept - 1][slot]
        if contiguous:
            walk.shape[kept - 1] *= walk.shape[axis]
        else:
            if kept != axis:
                swap_axes(walk, kept, axis)
            kept += 1
    if kept == 0:
        kept, walk.shape[0] = 1, 1
        for slot in range(walk.operands):
            walk.strides[0][slot] = walk.itemsizes[slot] if slot == walk.operands - 1 else 0
    walk.ndim = kept


cdef void hoist_short_axes(Iteration* walk) noexcept:
    """Loop over short inner axes outside a longer one, so that each call has real work."""
    cdef int axis, slot, position, short = 0
    cdef npy_intp positions = 1
    while short < walk.ndim - 1 and walk.shape[short] <= SHORT_AXIS:
        if positions * walk.shape[short] > MAX_HOISTED:
            break
        positions *= walk.shape[short]
        short += 1
    if short == 0 or walk.shape[short] <= walk.shape[0]:
        return
    for slot in range(walk.operands):
        walk.hoisted_offsets[slot][0] = 0
    for axis in range(short):
        for position in range(walk.hoisted, walk.hoisted * walk.shape[axis]):
            for slot in range(walk.operands):
                walk.hoisted_offsets[slot][position] = (
                    walk.hoisted_offsets[slot][position - walk.hoisted] + walk.strides[axis][slot]
                )
        walk.hoisted *= walk.shape[axis]
    for axis in range(short, walk.ndim):
        swap_axes(walk, axis - short, axis)
    walk.ndim -= short
    walk.size //= walk.hoisted
    walk.stored_sizes[walk.operands - 1] = walk.itemsizes[walk.operands - 1]
    walk.packs = is_worth_packing(walk)


cdef Spread spread_of(Iteration* walk, int slot) noexcept:
    cdef bint is_packed = walk.strides[0][slot] == walk.hoisted * walk.stored_sizes[slot], is_single = True
    cdef int position
    for position in range(walk.hoisted):
        is_packed &= walk.hoisted_offsets[slot][position] == position * walk.stored_sizes[slot]
        is_single &= walk.hoisted_offsets[slot][position] == 0
    if walk.strides[0][slot] == 0:
        return CONSTANT if is_single else SAME_ROWS
    return PACKED if is_packed else ONE_PER_ROW if is_single else SCATTERED


cdef bint is_worth_packing(Iteration* walk) noexcept:
    """Gathering one input costs less than a loop that cannot use vectors."""
    cdef int slot, scattered = 0
    for slot in range(walk.operands):
        walk.spreads[slot] = spread_of(walk, slot)
        scattered += walk.spreads[slot] == SCATTERED
    return walk.spreads[walk.operands - 1] == PACKED and scattered < min(walk.operands - 1, 2)


cdef inline void cast_input(Iteration* walk, int slot, char** arg, npy_intp* step, npy_intp count,
                            Number* buffer) noexcept nogil:
    """Cast `count` elements into `buffer`, and point the loop's argument at that."""
    cdef bint is_constant = step[0] == 0
    cdef char* args[2]
    cdef npy_intp steps[2]
    args[0], args[1], steps[0], steps[1] = arg[0], <char*>buffer, step[0], walk.itemsizes[slot]
    count = 1 if is_constant else count
    walk.casts[slot](args, &count, steps, NULL)
    arg[0], step[0] = args[1], 0 if is_constant else steps[1]


cdef void run_packed(Iteration* walk, char** origin, npy_intp length) noexcept nogil:
    cdef Number buffers[MAX_OPERANDS - 1][BLOCK + 3]
    cdef Number cast[MAX_OPERANDS - 1][BLOCK]
    cdef char* args[MAX_OPERANDS]
    cdef char* buffer
    cdef npy_intp steps[MAX_OPERANDS]
    cdef npy_intp rows, count, step, size, start = 0
    cdef int slot
    while start < length:
        rows = min(<npy_intp>BLOCK // walk.hoisted, length - start)
        count = rows * walk.hoisted
        for slot in range(walk.operands):
            step, size = walk.strides[0][slot], walk.stored_sizes[slot]
            args[slot] = origin[slot] + start * step
            steps[slot] = 0 if walk.spreads[slot] == CONSTANT else size
            if walk.spreads[slot] != PACKED and walk.spreads[slot] != CONSTANT:
                buffer = <char*>buffers[slot]
                if walk.spreads[slot] == ONE_PER_ROW:
                    repeat_elements(buffer, args[slot], rows, step, walk.hoisted, size)
                elif walk.spreads[slot] == SCATTERED or start == 0:
                    pack_rows(buffer, args[slot], rows, step, walk.hoisted_offsets[slot], walk.hoisted, size)
                args[slot] = buffer
            if walk.casts[slot] != NULL:
                cast_input(walk, slot, &args[slot], &steps[slot], count, cast[slot])
        walk.loop(args, &count, steps, walk.loop_data)
        start += rows


cdef void run_in_blocks(Iteration* walk, char** origin, npy_intp length) noexcept nogil:
    cdef Number buffers[MAX_OPERANDS][BLOCK]
    cdef char* args[MAX_OPERANDS]
    cdef npy_intp steps[MAX_OPERANDS]
    cdef char* cast_args[2]
    cdef npy_intp cast_steps[2]
    cdef npy_intp count, start = 0, block = min(<npy_intp>BLOCK, 4 * BLOCK // walk.hoisted)
    cdef int slot, position, last = walk.operands - 1
    while start < length:
        count = min(block, length - start)
        for position in range(walk.hoisted):
            for slot in range(walk.operands):
                steps[slot] = walk.strides[0][slot]
                args[slot] = origin[slot] + start * steps[slot]
                if walk.hoisted > 1:
                    args[slot] += walk.hoisted_offsets[slot][position]
                if walk.casts[slot] != NULL:
                    cast_input(walk, slot, &args[slot], &steps[slot], count, buffers[slot])
            if walk.scatter == NULL:
                walk.loop(args, &count, steps, walk.loop_data)
                continue
            cast_args[0], cast_args[1] = <char*>buffers[last], args[last]
            cast_steps[0], cast_steps[1] = walk.itemsizes[last], steps[last]
            args[last], steps[last] = cast_args[0], cast_steps[0]
            walk.loop(args, &count, steps, walk.loop_data)
            walk.scatter(cast_args, &count, cast_steps, NULL)
        start += count


cdef void run_plan_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Iteration* walk = <Iteration*>context
    cdef npy_intp index[MAX_LOOP_DIMS]
    cdef char* args[MAX_OPERANDS]
    cdef npy_intp length, rest = task * walk.task_size
    cdef npy_intp remaining = min(walk.task_size, walk.size - rest)
    cdef int axis, slot
    for axis in range(walk.ndim):
        index[axis] = 0
        if rest != 0:
            index[axis], rest = rest % walk.shape[axis], rest // walk.shape[axis]
    while remaining > 0:
        for slot in range(walk.operands):
            args[slot] = walk.data[slot]
            for axis in range(walk.ndim):
                args[slot] += index[axis] * walk.strides[axis][slot]
        length = min(walk.shape[0] - index[0], remaining)
        if walk.packs:
            run_packed(walk, args, length)
        elif walk.casting or walk.hoisted > 1 or walk.scatter != NULL:
            run_in_blocks(walk, args, length)
        else:
            walk.loop(args, &length, walk.strides[0], walk.loop_data)
            # The whole rows that follow need no new sums of strides.
            while length == walk.shape[0] and remaining >= 2 * length and index[1] + 1 < walk.shape[1]:
                for slot in range(walk.operands):
                    args[slot] += walk.strides[1][slot]
                walk.loop(args, &length, walk.strides[0], walk.loop_data)
                index[1], remaining = index[1] + 1, remaining - length
        remaining -= length
        index[0] = 0
        for axis in range(1, walk.ndim):
            index[axis] += 1
            if index[axis] < walk.shape[axis]:
                break
            index[axis] = 0


cdef int run_plan(Iteration* walk, npy_intp cost) noexcept:
    """Run the loop and return its floating-point errors. `cost` is 1 for an addition.

    With a cost of 0, it is all one task.
    """
    cdef int last = walk.operands - 1
    cdef npy_intp weight = max(walk.itemsizes[0], walk.itemsizes[last]) * cost
    if walk.may_reverse:
        reverse_descending_axes(walk)
    merge_axes(walk)
    if walk.size == 0:
        return 0
    if walk.ndim > 1 and walk.may_hoist:
        hoist_short_axes(walk)
    if walk.ndim > 1 and walk.hoisted == 1 and walk.uses_vectors:
        buffer_reversed_rows(walk)
    if walk.needs_dense_output and walk.strides[0][last] != walk.itemsizes[last]:
        walk.scatter = copy_loop(walk.itemsizes[last])
    weight *= walk.hoisted
    if walk.size * weight < 2 * TASK_BYTES:
        walk.task_size = walk.size
        return run_tasks(run_plan_task, walk, 1)
    walk.task_size = ceil_div(TASK_BYTES // weight + 1, 64) * 64
    return run_tasks(run_plan_task, walk, ceil_div(walk.size, walk.task_size))
