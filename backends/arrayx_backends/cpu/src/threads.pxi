# The thread pool as Cython and Python see it, and the reporting of floating-point errors.

cdef extern from "pool.h":
    int pool_run(Task task, void* context, Py_ssize_t tasks)
    void pool_linger()
    int pool_limit()
    void pool_set_limit(int threads)
    void pool_forget_workers()
    int take_float_errors() nogil
    int FE_DIVBYZERO, FE_OVERFLOW, FE_UNDERFLOW, FE_INVALID


cdef extern from "numpy/ufuncobject.h":
    int PyUFunc_GiveFloatingpointErrors(const char* name, int errors) except -1
    int NPY_FPE_DIVIDEBYZERO, NPY_FPE_OVERFLOW, NPY_FPE_UNDERFLOW, NPY_FPE_INVALID


cdef enum:
    # Work is cut by size alone, never by the thread count, so results do not depend on it.
    TASK_BYTES = 1 << 17


cdef inline npy_intp ceil_div(npy_intp a, npy_intp b) noexcept nogil:
    return (a + b - 1) // b


cdef inline int run_tasks(Task task, void* context, Py_ssize_t tasks) noexcept:
    """Run the tasks and return their floating-point errors. One task keeps the GIL."""
    if tasks > 1:
        return pool_run(task, context, tasks)
    take_float_errors()
    if tasks == 1:
        task(context, 0)
    return take_float_errors()


cdef int report(const char* name, int raised) except -1:
    """Warn, raise or call, as `errstate` says."""
    if raised == 0:
        return 0
    return PyUFunc_GiveFloatingpointErrors(
        name,
        (NPY_FPE_DIVIDEBYZERO if raised & FE_DIVBYZERO else 0)
        | (NPY_FPE_OVERFLOW if raised & FE_OVERFLOW else 0)
        | (NPY_FPE_UNDERFLOW if raised & FE_UNDERFLOW else 0)
        | (NPY_FPE_INVALID if raised & FE_INVALID else 0),
    )


cdef void call_part(void* context, Py_ssize_t index) noexcept nogil:
    with gil:
        function, variables, errors = <tuple>context
        try:
            if not errors:
                variables.copy().run(function, index)
        except BaseException as error:
            errors.append(error)


def run_parts(function, Py_ssize_t parts):
    """Call `function(0)` to `function(parts - 1)` on the pool. They should release the GIL."""
    errors = []
    context = (function, contextvars.copy_context(), errors)
    pool_run(call_part, <void*>context, parts)
    if errors:
        raise errors.pop(0)


def thread_count():
    return pool_limit()


def set_thread_count(int threads):
    pool_set_limit(threads)


def forget_workers():
    pool_forget_workers()


def address_of_pool():
    """That of a C function `(task, context, count)`, for machine code that holds the GIL."""
    return <size_t>&run_tasks
