# Running activations, norms and softmax on the pool. `../layers.py` has the shortcuts.

cdef extern from "activations.h" nogil:
    enum:
        ACT_RELU, ACT_LEAKY_RELU, ACT_HARDTANH, ACT_HARDSIGMOID, ACT_HARDSWISH, ACT_ELU
        ACT_GELU, ACT_TANH_GELU, ACT_SIGMOID, ACT_SILU, ACT_MISH, ACT_SOFTPLUS

    ctypedef struct activation:
        int kind, is_backward
        double constants[3]

    Loop activation_loop_for(int itemsize, int widest)


cdef extern from "norms.h" nogil:
    enum:
        NORM_STANDARD, NORM_RMS, NORM_SOFTMAX, NORM_LOG_SOFTMAX, NORM_COLUMNS

    ctypedef struct norm_job:
        int kind
        Py_ssize_t outer, runs, middle, length, sets_per_task, repeats, period
        double eps
        const char* x
        const char* g
        const char* weight
        const char* bias
        char* out
        char* first
        char* second

    ctypedef struct half_norm_job:
        norm_job job
        Task task
        Loop widen, round
        bint has_failed

    Task norm_task_for(int itemsize, int widest)
    void half_norm_task(void* context, Py_ssize_t task) noexcept


cdef dict ACTIVATIONS = dict(
    relu=ACT_RELU, leaky_relu=ACT_LEAKY_RELU, hardtanh=ACT_HARDTANH, hardsigmoid=ACT_HARDSIGMOID,
    hardswish=ACT_HARDSWISH, elu=ACT_ELU, gelu=ACT_GELU, tanh_gelu=ACT_TANH_GELU,
    sigmoid=ACT_SIGMOID, silu=ACT_SILU, mish=ACT_MISH, softplus=ACT_SOFTPLUS,
)
cdef dict NORMS = dict(standard=NORM_STANDARD, rms=NORM_RMS, softmax=NORM_SOFTMAX, log_softmax=NORM_LOG_SOFTMAX)


cdef bint are_alike(x, tuple others) except -1:
    """Whether a kernel can read `x`, and each of the others that is given, in one working dtype."""
    cdef int kind = working_kind(x)
    for other in others:
        if other is not None and working_kind(other) != kind:
            return False
    return kind >= 0


cdef int working_kind(array) noexcept:
    """The halves are widened a block at a time, and the result is rounded once. -1 if there is no kernel."""
    if is_half_array(array) and count_elements(<cnp.ndarray>array) > 0:
        return cnp.NPY_FLOAT if cast_loop(kind_in(array), cnp.NPY_FLOAT) != NULL else -1
    return kind_in(array) if has_floats(array) else -1


cdef inline int result_kind(x, g) noexcept:
    return kind_in(x) if g is None or kind_in(g) == kind_in(x) else <int>cnp.NPY_FLOAT


def run_activation(x, g, str name not None, tuple constants not None, int widest):
    """The activation of `x`; or its slope times `g`, if that is not None."""
    cdef Operand operand
    cdef Iteration walk
    cdef activation function
    if not are_alike(x, (g,)) or (<cnp.ndarray>x).ndim == 0:
        return NotImplemented
    cdef int kind = working_kind(x), stored = result_kind(x, g)
    start_plan(&walk, activation_loop_for(ITEMSIZE[kind], widest), &function)
    function.kind, function.is_backward = ACTIVATIONS[name], g is not None
    function.constants[:] = (*constants, 0, 0, 0)[:3]
    walk.needs_dense_output = walk.uses_vectors = True
    for array in (x,) if g is None else (g, x):
        if walk.loop == NULL or not (read_array(array, &operand) and add_operand(&walk, &operand, kind)):
            return NotImplemented
    out = add_new_output(&walk, stored, True)
    if stored != kind:
        cast_output(&walk, kind, stored)
    run_plan(&walk, 1 if function.kind < ACT_ELU else 2)
    return out


cdef const char* data_of(cnp.ndarray array) noexcept:
    return NULL if array is None else array.data


cdef object dense_as(array, int kind):
    if array is None:
        return None
    return in_c_order(array if kind_in(array) == kind else astype(array, TYPE_FOR_CODE[kind]))


def run_norm(
    x, g, str name not None, tuple view not None, int widest,
    weight=None, bias=None, tuple parameters=(1, 1), tuple statistics=(), double eps=0,
):
    """A norm or a softmax over the sets of norms.h's `view`; or its pullback, if `g` is not None.

    `parameters` are norms.h's `repeats` and `period`. It gives the result and, for a norm, the sets'
    means and variances in the shape `statistics`, or else the tasks' sums for the weight and the bias.
    """
    cdef norm_job job
    cdef half_norm_job halves
    if not are_alike(x, (g, weight, bias)) or (g is not None and g.shape != x.shape):
        return NotImplemented
    if g is None and not x.flags.c_contiguous:
        return NotImplemented  # the result is to be laid out like `x`
    cdef int kind = working_kind(x), stored = result_kind(x, g)
    cdef Task task = norm_task_for(ITEMSIZE[kind], widest)
    if task == NULL:
        return NotImplemented
    memset(&job, 0, sizeof(job))
    job.kind, job.eps = NORMS[name], eps
    job.outer, job.runs, job.middle, job.length = view
    job.repeats, job.period = parameters
    cdef Py_ssize_t sets = job.outer * job.middle, set_size = job.runs * job.length
    cdef Py_ssize_t task_size = TASK_BYTES // 2 // ITEMSIZE[kind]
    if g is not None:
        task_size = max(task_size, 8 * job.period)  # so that the tasks' sums are small beside `x`
    job.sets_per_task = ceil_div(task_size, set_size)
    if job.length == 1:
        job.sets_per_task = ceil_div(job.sets_per_task, NORM_COLUMNS) * NORM_COLUMNS
    cdef Py_ssize_t tasks = ceil_div(sets, job.sets_per_task)

    # A task can widen its own sets if they are one stretch of memory.
    cdef int read = stored if job.middle == 1 else kind
    x, g, weight, bias = dense_as(x, read), dense_as(g, read), dense_as(weight, kind), dense_as(bias, kind)
    job.x, job.g, job.weight, job.bias = data_of(x), data_of(g), data_of(weight), data_of(bias)
    cdef cnp.ndarray out = new_planes(read, x.shape), first = None, second = None
    job.out = out.data
    if job.kind < NORM_SOFTMAX:
        first, second = [new_planes(kind, statistics if g is None else (tasks, job.period)) for _ in range(2)]
        job.first, job.second = first.data, second.data
    if read == kind:
        run_tasks(task, &job, tasks)
    else:
        halves.job, halves.task, halves.has_failed = job, task, False
        halves.widen, halves.round = cast_loop(read, kind), cast_loop(kind, read)
        run_tasks(half_norm_task, &halves, tasks)
        if halves.has_failed:
            raise MemoryError
    return dense_as(out, stored), first, second
