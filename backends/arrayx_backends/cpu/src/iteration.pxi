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


cdef struct Plan:
    Loop loop
    void* loop_data
    int operands  # the output is the last
    int ndim      # axes run from the innermost outwards
    npy_intp size, task_size
    npy_intp shape[MAX_DIMS]
    npy_intp strides[MAX_DIMS][MAX_OPERANDS]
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


cdef inline void start_plan(Plan* plan, Loop loop, void* loop_data) noexcept:
    plan.loop, plan.loop_data = loop, loop_data
    plan.operands = plan.ndim = 0
    plan.casting = plan.needs_dense_output = plan.packs = plan.may_reverse = False
    plan.uses_vectors = False
    plan.may_hoist, plan.scatter = True, NULL
    plan.hoisted = 1


cdef inline bint add_operand(Plan* plan, Operand* operand, int kind) noexcept:
    """Broadcast in an operand that the loop reads as `kind`. False if that cannot be done."""
    cdef int axis, other, slot = plan.operands
    cdef npy_intp length
    if not settle(operand, kind):
        return False
    plan.casts[slot] = NULL
    if operand.kind != kind:
        plan.casts[slot] = cast_loop(operand.kind, kind)
        plan.casting = True
        if plan.casts[slot] == NULL:
            return False
    for axis in range(plan.ndim, operand.ndim):
        plan.shape[axis] = 1
        for other in range(slot):
            plan.strides[axis][other] = 0
    plan.ndim = max(plan.ndim, operand.ndim)
    for axis in range(plan.ndim):
        length = operand.shape[operand.ndim - 1 - axis] if axis < operand.ndim else 1
        if length == 1:
            plan.strides[axis][slot] = 0
        elif plan.shape[axis] == length or plan.shape[axis] == 1:
            plan.shape[axis] = length
            plan.strides[axis][slot] = operand.strides[operand.ndim - 1 - axis]
        else:
            return False
    plan.data[slot] = operand.data
    plan.itemsizes[slot], plan.stored_sizes[slot] = ITEMSIZE[kind], ITEMSIZE[operand.kind]
    plan.operands += 1
    return True


cdef inline npy_intp magnitude(npy_intp stride) noexcept nogil:
    return -stride if stride < 0 else stride


cdef int compare_axes(Plan* plan, int inner, int outer) noexcept:
    """1 if every operand that can tell wants the axes swapped, -1 if not, 0 if none can."""
    cdef int slot, verdict = 0
    for slot in range(plan.operands):
        if plan.strides[inner][slot] != 0 and plan.strides[outer][slot] != 0:
            if magnitude(plan.strides[inner][slot]) <= magnitude(plan.strides[outer][slot]):
                return -1
            verdict = 1
    return verdict


cdef void sort_axes(Plan* plan, int* order) noexcept:
    """Reorder the axes by stride, as NumPy's 'K' does. `order` gets their old positions."""
    cdef int axis, place, earlier, verdict
    for axis in range(plan.ndim):
        order[axis] = axis
    for axis in range(1, plan.ndim):
        place = axis
        for earlier in range(axis - 1, -1, -1):
            verdict = compare_axes(plan, earlier, axis)
            if verdict < 0:
                break
            if verdict > 0:
                place = earlier
        for earlier in range(axis, place, -1):
            swap_axes(plan, earlier, earlier - 1)
            order[earlier], order[earlier - 1] = order[earlier - 1], order[earlier]


cdef void swap_axes(Plan* plan, int a, int b) noexcept:
    cdef int slot
    plan.shape[a], plan.shape[b] = plan.shape[b], plan.shape[a]
    for slot in range(plan.operands):
        plan.strides[a][slot], plan.strides[b][slot] = plan.strides[b][slot], plan.strides[a][slot]


cdef cnp.ndarray add_new_output(Plan* plan, int kind, bint like_inputs):
    """Allocate the output, laid out like the inputs or else in C order."""
    cdef int order[MAX_DIMS]
    cdef npy_intp shape[MAX_DIMS]
    cdef npy_intp strides[MAX_DIMS]
    cdef int axis, place, slot = plan.operands
    cdef bint permuted = False
    cdef npy_intp stride = ITEMSIZE[kind]
    like_inputs &= plan.ndim > 1
    if like_inputs:
        sort_axes(plan, order)
    for axis in range(plan.ndim):
        place = plan.ndim - 1 - (order[axis] if like_inputs else axis)
        permuted |= place != plan.ndim - 1 - axis
        shape[place] = plan.shape[axis]
        strides[place] = plan.strides[axis][slot] = stride
        stride *= plan.shape[axis]
    out = new_array(kind, plan.ndim, shape, strides if permuted and stride != 0 else NULL)
    plan.data[slot], plan.casts[slot], plan.itemsizes[slot] = out.data, NULL, ITEMSIZE[kind]
    plan.operands += 1
    return out


cdef void add_dense_output(Plan* plan, cnp.ndarray out) noexcept:
    """Add an output of any shape, which takes the results in C order."""
    cdef int axis, slot = plan.operands
    cdef npy_intp stride = cnp.PyArray_ITEMSIZE(out)
    plan.data[slot], plan.casts[slot], plan.itemsizes[slot] = out.data, NULL, stride
    for axis in range(plan.ndim):
        plan.strides[axis][slot] = stride
        stride *= plan.shape[axis]
    plan.operands += 1


cdef bint add_output(Plan* plan, out, int kind) noexcept:
    """Add an existing output. False unless it has the plan's shape and distinct elements."""
    cdef Operand target
    cdef int order[MAX_DIMS]
    cdef int axis, slot = plan.operands
    cdef npy_intp reach = ITEMSIZE[kind]
    if not (read_array(out, &target) and target.kind == kind and is_writable(out)):
        return False
    if not add_operand(plan, &target, kind) or plan.ndim != target.ndim:
        return False
    for axis in range(plan.ndim):
        if plan.shape[axis] != target.shape[plan.ndim - 1 - axis]:
            return False
    if plan.ndim > 1:
        sort_axes(plan, order)
    plan.may_reverse = True
    if cnp.PyArray_ISONESEGMENT(<cnp.ndarray>out):
        return True
    for axis in range(plan.ndim):
        if plan.shape[axis] > 1:
            if magnitude(plan.strides[axis][slot]) < reach:
                return False
            reach += (plan.shape[axis] - 1) * magnitude(plan.strides[axis][slot])
    return True


cdef inline void reverse_descending_axes(Plan* plan) noexcept:
    """Walk forwards where the output runs backwards and no input runs forwards, as NumPy does."""
    cdef int axis, slot
    cdef bint descends
    for axis in range(plan.ndim):
        descends = plan.strides[axis][plan.operands - 1] < 0
        for slot in range(plan.operands if descends else 0):
            descends &= plan.strides[axis][slot] <= 0
        for slot in range(plan.operands if descends else 0):
            plan.data[slot] += (plan.shape[axis] - 1) * plan.strides[axis][slot]
            plan.strides[axis][slot] = -plan.strides[axis][slot]


cdef void buffer_reversed_rows(Plan* plan) noexcept:
    """Copy them into a buffer first, as NumPy does, since its loops are scalar on them."""
    cdef int slot
    for slot in range(plan.operands - 1):
        if plan.casts[slot] == NULL and plan.strides[0][slot] < 0:
            plan.casts[slot], plan.casting = copy_loop(plan.itemsizes[slot]), True


cdef inline void merge_axes(Plan* plan) noexcept:
    cdef int axis, slot, kept = 0
    cdef bint contiguous
    plan.size = 1
    for axis in range(plan.ndim):
        plan.size *= plan.shape[axis]
        if plan.shape[axis] == 1:
            continue
        contiguous = kept > 0
        for slot in range(plan.operands if contiguous else 0):
            contiguous &= plan.strides[axis][slot] == plan.shape[kept - 1] * plan.strides[kept - 1][slot]
        if contiguous:
            plan.shape[kept - 1] *= plan.shape[axis]
        else:
            if kept != axis:
                swap_axes(plan, kept, axis)
            kept += 1
    if kept == 0:
        kept, plan.shape[0] = 1, 1
        for slot in range(plan.operands):
            plan.strides[0][slot] = plan.itemsizes[slot] if slot == plan.operands - 1 else 0
    plan.ndim = kept


cdef void hoist_short_axes(Plan* plan) noexcept:
    """Loop over short inner axes outside a longer one, so that each call has real work."""
    cdef int axis, slot, position, short = 0
    cdef npy_intp positions = 1
    while short < plan.ndim - 1 and plan.shape[short] <= SHORT_AXIS:
        if positions * plan.shape[short] > MAX_HOISTED:
            break
        positions *= plan.shape[short]
        short += 1
    if short == 0 or plan.shape[short] <= plan.shape[0]:
        return
    for slot in range(plan.operands):
        plan.hoisted_offsets[slot][0] = 0
    for axis in range(short):
        for position in range(plan.hoisted, plan.hoisted * plan.shape[axis]):
            for slot in range(plan.operands):
                plan.hoisted_offsets[slot][position] = (
                    plan.hoisted_offsets[slot][position - plan.hoisted] + plan.strides[axis][slot]
                )
        plan.hoisted *= plan.shape[axis]
    for axis in range(short, plan.ndim):
        swap_axes(plan, axis - short, axis)
    plan.ndim -= short
    plan.size //= plan.hoisted
    plan.stored_sizes[plan.operands - 1] = plan.itemsizes[plan.operands - 1]
    plan.packs = is_worth_packing(plan)


cdef Spread spread_of(Plan* plan, int slot) noexcept:
    cdef bint is_packed = plan.strides[0][slot] == plan.hoisted * plan.stored_sizes[slot], is_single = True
    cdef int position
    for position in range(plan.hoisted):
        is_packed &= plan.hoisted_offsets[slot][position] == position * plan.stored_sizes[slot]
        is_single &= plan.hoisted_offsets[slot][position] == 0
    if plan.strides[0][slot] == 0:
        return CONSTANT if is_single else SAME_ROWS
    return PACKED if is_packed else ONE_PER_ROW if is_single else SCATTERED


cdef bint is_worth_packing(Plan* plan) noexcept:
    """Gathering one input costs less than a loop that cannot use vectors."""
    cdef int slot, scattered = 0
    for slot in range(plan.operands):
        plan.spreads[slot] = spread_of(plan, slot)
        scattered += plan.spreads[slot] == SCATTERED
    return plan.spreads[plan.operands - 1] == PACKED and scattered < min(plan.operands - 1, 2)


cdef inline void cast_input(Plan* plan, int slot, char** arg, npy_intp* step, npy_intp count,
                            Number* buffer) noexcept nogil:
    """Cast `count` elements into `buffer`, and point the loop's argument at that."""
    cdef bint is_constant = step[0] == 0
    cdef char* args[2]
    cdef npy_intp steps[2]
    args[0], args[1], steps[0], steps[1] = arg[0], <char*>buffer, step[0], plan.itemsizes[slot]
    count = 1 if is_constant else count
    plan.casts[slot](args, &count, steps, NULL)
    arg[0], step[0] = args[1], 0 if is_constant else steps[1]


cdef void run_packed(Plan* plan, char** origin, npy_intp length) noexcept nogil:
    cdef Number buffers[MAX_OPERANDS - 1][BLOCK + 3]
    cdef Number cast[MAX_OPERANDS - 1][BLOCK]
    cdef char* args[MAX_OPERANDS]
    cdef char* buffer
    cdef npy_intp steps[MAX_OPERANDS]
    cdef npy_intp rows, count, step, size, start = 0
    cdef int slot
    while start < length:
        rows = min(<npy_intp>BLOCK // plan.hoisted, length - start)
        count = rows * plan.hoisted
        for slot in range(plan.operands):
            step, size = plan.strides[0][slot], plan.stored_sizes[slot]
            args[slot] = origin[slot] + start * step
            steps[slot] = 0 if plan.spreads[slot] == CONSTANT else size
            if plan.spreads[slot] != PACKED and plan.spreads[slot] != CONSTANT:
                buffer = <char*>buffers[slot]
                if plan.spreads[slot] == ONE_PER_ROW:
                    repeat_elements(buffer, args[slot], rows, step, plan.hoisted, size)
                elif plan.spreads[slot] == SCATTERED or start == 0:
                    pack_rows(buffer, args[slot], rows, step, plan.hoisted_offsets[slot], plan.hoisted, size)
                args[slot] = buffer
            if plan.casts[slot] != NULL:
                cast_input(plan, slot, &args[slot], &steps[slot], count, cast[slot])
        plan.loop(args, &count, steps, plan.loop_data)
        start += rows


cdef void run_in_blocks(Plan* plan, char** origin, npy_intp length) noexcept nogil:
    cdef Number buffers[MAX_OPERANDS][BLOCK]
    cdef char* args[MAX_OPERANDS]
    cdef npy_intp steps[MAX_OPERANDS]
    cdef char* cast_args[2]
    cdef npy_intp cast_steps[2]
    cdef npy_intp count, start = 0, block = min(<npy_intp>BLOCK, 4 * BLOCK // plan.hoisted)
    cdef int slot, position, last = plan.operands - 1
    while start < length:
        count = min(block, length - start)
        for position in range(plan.hoisted):
            for slot in range(plan.operands):
                steps[slot] = plan.strides[0][slot]
                args[slot] = origin[slot] + start * steps[slot]
                if plan.hoisted > 1:
                    args[slot] += plan.hoisted_offsets[slot][position]
                if plan.casts[slot] != NULL:
                    cast_input(plan, slot, &args[slot], &steps[slot], count, buffers[slot])
            if plan.scatter == NULL:
                plan.loop(args, &count, steps, plan.loop_data)
                continue
            cast_args[0], cast_args[1] = <char*>buffers[last], args[last]
            cast_steps[0], cast_steps[1] = plan.itemsizes[last], steps[last]
            args[last], steps[last] = cast_args[0], cast_steps[0]
            plan.loop(args, &count, steps, plan.loop_data)
            plan.scatter(cast_args, &count, cast_steps, NULL)
        start += count


cdef void run_plan_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Plan* plan = <Plan*>context
    cdef npy_intp index[MAX_DIMS]
    cdef char* args[MAX_OPERANDS]
    cdef npy_intp length, rest = task * plan.task_size
    cdef npy_intp remaining = min(plan.task_size, plan.size - rest)
    cdef int axis, slot
    for axis in range(plan.ndim):
        index[axis] = 0
        if rest != 0:
            index[axis], rest = rest % plan.shape[axis], rest // plan.shape[axis]
    while remaining > 0:
        for slot in range(plan.operands):
            args[slot] = plan.data[slot]
            for axis in range(plan.ndim):
                args[slot] += index[axis] * plan.strides[axis][slot]
        length = min(plan.shape[0] - index[0], remaining)
        if plan.packs:
            run_packed(plan, args, length)
        elif plan.casting or plan.hoisted > 1 or plan.scatter != NULL:
            run_in_blocks(plan, args, length)
        else:
            plan.loop(args, &length, plan.strides[0], plan.loop_data)
            # The whole rows that follow need no new sums of strides.
            while length == plan.shape[0] and remaining >= 2 * length and index[1] + 1 < plan.shape[1]:
                for slot in range(plan.operands):
                    args[slot] += plan.strides[1][slot]
                plan.loop(args, &length, plan.strides[0], plan.loop_data)
                index[1], remaining = index[1] + 1, remaining - length
        remaining -= length
        index[0] = 0
        for axis in range(1, plan.ndim):
            index[axis] += 1
            if index[axis] < plan.shape[axis]:
                break
            index[axis] = 0


cdef int run_plan(Plan* plan, npy_intp cost) noexcept:
    """Run the loop and return its floating-point errors. `cost` is 1 for an addition.

    With a cost of 0, it is all one task.
    """
    cdef int last = plan.operands - 1
    cdef npy_intp weight = max(plan.itemsizes[0], plan.itemsizes[last]) * cost
    if plan.may_reverse:
        reverse_descending_axes(plan)
    merge_axes(plan)
    if plan.size == 0:
        return 0
    if plan.ndim > 1 and plan.may_hoist:
        hoist_short_axes(plan)
    if plan.ndim > 1 and plan.hoisted == 1 and plan.uses_vectors:
        buffer_reversed_rows(plan)
    if plan.needs_dense_output and plan.strides[0][last] != plan.itemsizes[last]:
        plan.scatter = copy_loop(plan.itemsizes[last])
    weight *= plan.hoisted
    if plan.size * weight < 2 * TASK_BYTES:
        plan.task_size = plan.size
        return run_tasks(run_plan_task, plan, 1)
    plan.task_size = ceil_div(TASK_BYTES // weight + 1, 64) * 64
    return run_tasks(run_plan_task, plan, ceil_div(plan.size, plan.task_size))
