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

    Task norm_task_for(int itemsize, int widest)


cdef dict ACTIVATIONS = dict(
    relu=ACT_RELU, leaky_relu=ACT_LEAKY_RELU, hardtanh=ACT_HARDTANH, hardsigmoid=ACT_HARDSIGMOID,
    hardswish=ACT_HARDSWISH, elu=ACT_ELU, gelu=ACT_GELU, tanh_gelu=ACT_TANH_GELU,
    sigmoid=ACT_SIGMOID, silu=ACT_SILU, mish=ACT_MISH, softplus=ACT_SOFTPLUS,
)
cdef dict NORMS = dict(standard=NORM_STANDARD, rms=NORM_RMS, softmax=NORM_SOFTMAX, log_softmax=NORM_LOG_SOFTMAX)


cdef bint are_alike(x, tuple others) except -1:
    """Whether `x` has floats that a kernel can read, and so has each of the others that is given."""
    if not has_floats(x):
        return False
    for other in others:
        if other is not None and not (has_floats(other) and other.dtype == x.dtype):
            return False
    return True


def run_activation(x, g, str name not None, tuple constants not None, int widest):
    """The activation of `x`; or its slope times `g`, if that is not None."""
    cdef Operand operand
    cdef Iteration walk
    cdef activation function
    if not are_alike(x, (g,)) or (<cnp.ndarray>x).ndim == 0:
        return NotImplemented
    cdef int kind = cnp.PyArray_TYPE(<cnp.ndarray>x)
    start_plan(&walk, activation_loop_for(ITEMSIZE[kind], widest), &function)
    function.kind, function.is_backward = ACTIVATIONS[name], g is not None
    function.constants[:] = (*constants, 0, 0, 0)[:3]
    walk.needs_dense_output = walk.uses_vectors = True
    for array in (x,) if g is None else (g, x):
        if walk.loop == NULL or not (read_array(array, &operand) and add_operand(&walk, &operand, kind)):
            return NotImplemented
    out = add_new_output(&walk, kind, True)
    run_plan(&walk, 1 if function.kind < ACT_ELU else 2)
    return out


cdef const char* data_of(cnp.ndarray array) noexcept:
    return NULL if array is None else array.data


def run_norm(
    x, g, str name not None, tuple view not None, int widest,
    weight=None, bias=None, tuple parameters=(1, 1), tuple statistics=(), double eps=0,
):
    """A norm or a softmax over the sets of norms.h's `view`; or its pullback, if `g` is not None.

    `parameters` are norms.h's `repeats` and `period`. It gives the result and, for a norm, the sets'
    means and variances in the shape `statistics`, or else the tasks' sums for the weight and the bias.
    """
    cdef norm_job job
    if not are_alike(x, (g, weight, bias)) or (g is not None and g.shape != x.shape):
        return NotImplemented
    if g is None and not x.flags.c_contiguous:
        return NotImplemented  # the result is to be laid out like `x`
    cdef Task task = norm_task_for(x.itemsize, widest)
    if task == NULL:
        return NotImplemented
    memset(&job, 0, sizeof(job))
    job.kind, job.eps = NORMS[name], eps
    job.outer, job.runs, job.middle, job.length = view
    job.repeats, job.period = parameters
    cdef Py_ssize_t sets = job.outer * job.middle, set_size = job.runs * job.length
    cdef Py_ssize_t task_size = TASK_BYTES // 2 // x.itemsize
    if g is not None:
        task_size = max(task_size, 8 * job.period)  # so that the tasks' sums are small beside `x`
    job.sets_per_task = ceil_div(task_size, set_size)
    if job.length == 1:
        job.sets_per_task = ceil_div(job.sets_per_task, NORM_COLUMNS) * NORM_COLUMNS
    cdef Py_ssize_t tasks = ceil_div(sets, job.sets_per_task)

    x, g, weight, bias = [None if array is None else in_c_order(array) for array in (x, g, weight, bias)]
    job.x, job.g, job.weight, job.bias = data_of(x), data_of(g), data_of(weight), data_of(bias)
    cdef int kind = cnp.PyArray_TYPE(<cnp.ndarray>x)
    cdef cnp.ndarray out = new_planes(kind, x.shape), first = None, second = None
    job.out = out.data
    if job.kind < NORM_SOFTMAX:
        first, second = [new_planes(kind, statistics if g is None else (tasks, job.period)) for _ in range(2)]
        job.first, job.second = first.data, second.data
    run_tasks(task, &job, tasks)
    return out, first, second
