# Running what `jit` compiles: one kernel, or a pipeline of kernels and matrix products.

ctypedef void (*MachineCode)(npy_intp* arguments, Py_ssize_t index, char* scratch) noexcept nogil


cdef inline char* on_cache_line(char* memory) noexcept nogil:
    return <char*>((<size_t>memory + 63) // 64 * 64)


cdef bytes packed_arguments(bytes sizes, list operands, list scalars):
    """`sizes`, and then a word for each operand's address and for each scalar."""
    cdef bytes packed = sizes + bytes(sizeof(npy_intp) * (len(operands) + len(scalars)))
    cdef npy_intp* word = <npy_intp*>(<char*>packed + len(sizes))
    for memory, offset in operands:
        word[0] = <npy_intp>(<cnp.ndarray?>memory).data + <npy_intp>offset
        word += 1
    for scalar in scalars:
        cnp.PyArray_ScalarAsCtype(scalar, word)
        word += 1
    return packed


ctypedef struct MachineJob:
    MachineCode code
    npy_intp* arguments
    size_t scratch_bytes
    bint lacks_memory


cdef void call_machine_code(void* context, Py_ssize_t index) noexcept nogil:
    # Scratch can reach a megabyte, which is more than some threads have for a stack.
    cdef MachineJob* job = <MachineJob*>context
    cdef char* scratch = <char*>malloc(job.scratch_bytes + 63) if job.scratch_bytes else NULL
    if job.scratch_bytes and scratch == NULL:
        job.lacks_memory = True
        return
    job.code(job.arguments, index, on_cache_line(scratch))
    free(scratch)


def run_machine_code(
    size_t address, bytes sizes not None, list operands not None, list scalars not None,
    Py_ssize_t tasks, size_t scratch_bytes,
):
    """Run a compiled kernel on the pool. Each task gets scratch that starts on a cache line."""
    cdef bytes arguments = packed_arguments(sizes, operands, scalars)
    cdef MachineJob job = MachineJob(<MachineCode>address, <npy_intp*><char*>arguments, scratch_bytes, False)
    pool_linger()
    run_tasks(call_machine_code, &job, tasks)
    if job.lacks_memory:
        raise MemoryError("jit could not allocate a kernel's scratch")


# A pipeline takes each tile through all its stages. `fused/pipelines.py` lays out these tables.

ctypedef struct Stage:
    npy_intp code       # a MachineCode
    npy_intp arguments  # the word at which they start


ctypedef struct Binding:
    npy_intp word    # among the stages' arguments
    npy_intp source  # the word of the launch that it is counted from; -1 for the task's scratch
    npy_intp offset, per_tile, per_task


ctypedef struct PipelineJob:
    Stage* stages
    Binding* bindings
    npy_intp* arguments
    npy_intp* given
    Py_ssize_t stage_count, binding_count, argument_bytes, tiles, tiles_per_task, scratch_bytes
    bint lacks_memory


cdef void run_tiles(void* context, Py_ssize_t task) noexcept nogil:
    cdef PipelineJob* job = <PipelineJob*>context
    cdef npy_intp* arguments = <npy_intp*>malloc(job.argument_bytes + job.scratch_bytes + 63)
    cdef Binding* binding
    cdef Py_ssize_t tile, k
    if arguments == NULL:
        job.lacks_memory = True
        return
    cdef char* scratch = on_cache_line(<char*>arguments + job.argument_bytes)
    memcpy(arguments, job.arguments, job.argument_bytes)
    for tile in range(task * job.tiles_per_task, min((task + 1) * job.tiles_per_task, job.tiles)):
        for k in range(job.binding_count):
            binding = &job.bindings[k]
            arguments[binding.word] = <npy_intp>scratch if binding.source < 0 else job.given[binding.source]
            arguments[binding.word] += binding.offset + tile * binding.per_tile + task * binding.per_task
        for k in range(job.stage_count):
            (<MachineCode>job.stages[k].code)(arguments + job.stages[k].arguments, tile, scratch)
    free(arguments)


def run_pipeline(
    bytes stages not None, bytes bindings not None, bytes arguments not None,
    Py_ssize_t tiles, Py_ssize_t tiles_per_task, Py_ssize_t scratch_bytes,
    list operands not None, list scalars not None,
):
    cdef bytes given = packed_arguments(b"", operands, scalars)
    cdef PipelineJob job = PipelineJob(
        <Stage*><char*>stages, <Binding*><char*>bindings, <npy_intp*><char*>arguments, <npy_intp*><char*>given,
        len(stages) // sizeof(Stage), len(bindings) // sizeof(Binding), len(arguments),
        tiles, tiles_per_task, scratch_bytes, False,
    )
    pool_linger()
    run_tasks(run_tiles, &job, ceil_div(tiles, tiles_per_task))
    if job.lacks_memory:
        raise MemoryError("jit could not allocate a kernel's scratch")


ctypedef struct ProductStage:
    npy_intp a, b, c
    npy_intp itemsize, accumulates, last_tile
    npy_intp lengths[2][3]  # rows, columns and depth; then the same for the last tile
    npy_intp a_row_step, a_depth_step, b_depth_step, b_column_step, c_row_step


cdef void multiply_tile(npy_intp* arguments, Py_ssize_t tile, char* scratch) noexcept nogil:
    cdef ProductStage* s = <ProductStage*>arguments
    cdef npy_intp* lengths = s.lengths[tile == s.last_tile]
    cdef gemm_problem p
    memset(&p, 0, sizeof(p))
    p.a, p.b, p.c, p.accumulates = <char*>s.a, <char*>s.b, <char*>s.c, s.accumulates
    p.rows, p.columns, p.depth = lengths[0], lengths[1], lengths[2]
    p.a_row_step, p.a_depth_step = s.a_row_step, s.a_depth_step
    p.b_depth_step, p.b_column_step, p.c_row_step = s.b_depth_step, s.b_column_step, s.c_row_step
    gemm_for(s.itemsize, 32 if p.columns * s.itemsize <= 32 else 64)(&p)


def address_of_product():
    """That of the stage that multiplies matrices; 0 if this processor leaves them to BLAS."""
    return <size_t>&multiply_tile if gemm_for(4, 64) != NULL else 0
