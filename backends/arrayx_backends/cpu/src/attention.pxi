# Sharing out attention's heads, and blocks of each head's queries, on the pool.

cdef extern from "attention.h" nogil:
    enum:
        AT_MATRICES

    ctypedef struct attention_matrix:
        char* data
        Py_ssize_t row_step, column_step

    ctypedef struct attention_problem:
        attention_matrix at[AT_MATRICES]
        Py_ssize_t queries, keys, depth, value_depth, causal_offset, first, stride
        double scale
        int mask_is_boolean, is_backward

    ctypedef int (*attention_function)(const attention_problem*) noexcept nogil
    attention_function attention_for(int itemsize, int widest)


cdef struct Heads:
    attention_function function
    attention_problem whole
    int ndim
    bint is_out_of_memory
    # Axes: the parts of a head, then the stack's.
    Py_ssize_t counts[MAX_LOOP_DIMS]
    Py_ssize_t strides[MAX_LOOP_DIMS][AT_MATRICES]


cdef void head_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Heads* heads = <Heads*>context
    cdef attention_problem p = heads.whole
    cdef int axis, k
    for axis in range(heads.ndim - 1, -1, -1):
        p.first, task = task % heads.counts[axis], task // heads.counts[axis]
        for k in range(<int>AT_MATRICES):
            if p.at[k].data != NULL:
                p.at[k].data += p.first * heads.strides[axis][k]
    if not heads.function(&p):
        heads.is_out_of_memory = True


def run_attention(list matrices not None, tuple counts not None, double scale, Py_ssize_t causal_offset, int widest):
    """Run on stacks of matrices in attention.h's order, if this processor can, and say whether.

    They broadcast to `counts`, whose first axis counts the tasks that share a head.
    """
    cdef Heads heads
    cdef attention_problem* p = &heads.whole
    cdef cnp.ndarray array
    cdef int axis, k
    cdef Py_ssize_t tasks = 1
    query, key, value, mask = matrices[:4]
    heads.function = attention_for(query.itemsize, widest)
    if heads.function == NULL or len(counts) > MAX_LOOP_DIMS:
        return False
    memset(p, 0, sizeof(attention_problem))
    heads.ndim, heads.is_out_of_memory = len(counts), False
    for axis in range(heads.ndim):
        heads.counts[axis] = counts[axis]
        tasks *= heads.counts[axis]
    for k in range(len(matrices)):
        if matrices[k] is not None:
            array = matrices[k]
            p.at[k].data = array.data
            p.at[k].row_step = stack_stride(array, 2) // cnp.PyArray_ITEMSIZE(array)
            p.at[k].column_step = stack_stride(array, 1) // cnp.PyArray_ITEMSIZE(array)
            for axis in range(heads.ndim):
                heads.strides[axis][k] = stack_stride(array, heads.ndim + 2 - axis)
    p.queries, p.depth = query.shape[-2:]
    p.keys, p.value_depth = value.shape[-2:]
    p.scale, p.causal_offset, p.stride = scale, causal_offset, counts[0]
    p.mask_is_boolean = mask is not None and mask.dtype.kind == "b"
    p.is_backward = len(matrices) == AT_MATRICES
    run_tasks(head_task, &heads, tasks)
    if heads.is_out_of_memory:
        raise MemoryError("attention could not allocate its tiles")
    return True
