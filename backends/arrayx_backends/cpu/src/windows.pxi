# Shortcuts for the primitives of convolution and pooling. The work is in windows.h.

from libc.stdint cimport int64_t

from arrayx_signatures.core.windows import Windows


cdef extern from "convolution.h" nogil:
    enum:
        WINDOW_BAND
        CORRELATE, CORRELATE_BACK, CORRELATE_WEIGHT
        WINDOW_MAX, WINDOW_MAX_BACK, WINDOW_SUM, WINDOW_SUM_BACK

    ctypedef struct window_job:
        Py_ssize_t size[3]
        Py_ssize_t kernel[3]
        Py_ssize_t stride[3]
        Py_ssize_t padding[3]
        Py_ssize_t dilation[3]
        Py_ssize_t counts[3]
        Py_ssize_t area, taps, windows, images, groups, channels, filters, block, parts
        char* image
        char* weight
        char* result
        int64_t* indices
        gemm_function gemm
        int lacks_memory

    Task window_task_for(int kind, int itemsize)
    Py_ssize_t window_task_count(const window_job* job, int kind)


cdef enum:
    PATCH_ROWS = 288  # of a block of channels; with a band of windows, that fits the second cache
    WEIGHT_TASKS = 16


cdef bint has_floats(array) except -1:
    return is_float_array(array) and cnp.PyArray_SIZE(<cnp.ndarray>array) > 0


cdef cnp.ndarray in_c_order(array):
    return cnp.PyArray_GETCONTIGUOUS(<cnp.ndarray>array)


cdef cnp.ndarray new_planes(int kind, tuple shape):
    cdef npy_intp lengths[MAX_LOOP_DIMS]
    for axis, length in enumerate(shape):
        lengths[axis] = length
    return new_array(kind, len(shape), lengths, NULL)


cdef int read_windows(window_job* job, windows) except -1:
    solid = Windows(*windows).in_three_dimensions()
    memset(job, 0, sizeof(window_job))
    job.area = job.taps = job.windows = job.images = job.groups = 1
    for axis in range(3):
        job.size[axis], job.kernel[axis] = solid.size[axis], solid.kernel[axis]
        job.stride[axis], job.padding[axis] = solid.stride[axis], solid.padding[axis]
        job.dilation[axis], job.counts[axis] = solid.dilation[axis], solid.counts[axis]
        job.area *= job.size[axis]
        job.taps *= job.kernel[axis]
        job.windows *= job.counts[axis]
    return 0


cdef int run_windows(window_job* job, int kind, cnp.ndarray image, cnp.ndarray result) except -1:
    job.image, job.result = image.data, result.data
    run_tasks(window_task_for(kind, cnp.PyArray_ITEMSIZE(image)), job, window_task_count(job, kind))
    if job.lacks_memory:
        raise MemoryError("no memory for the patches of a convolution")
    return 0


cdef bint plan_correlation(window_job* job, a, b, windows, Py_ssize_t groups, Py_ssize_t channels, Py_ssize_t filters) except -1:
    """`a` has the images on its first axis. `channels` and `filters` count all the groups."""
    if not (has_floats(a) and has_floats(b) and a.dtype == b.dtype):
        return False
    read_windows(job, windows)
    job.images, job.groups, job.channels, job.filters = len(a), groups, channels // groups, filters // groups
    job.block = ceil_div(job.channels, ceil_div(job.channels * job.taps, PATCH_ROWS))
    job.gemm = gemm_for(a.itemsize, 64)
    return job.gemm != NULL


def correlation(x, weight, /, *, windows, groups):
    cdef window_job job
    if not plan_correlation(&job, x, weight, windows, groups, x.shape[1], len(weight)):
        return NotImplemented
    cdef cnp.ndarray filters = in_c_order(weight)
    out = new_planes(cnp.PyArray_TYPE(filters), (len(x), len(weight), *Windows(*windows).counts))
    job.weight = filters.data
    run_windows(&job, CORRELATE, in_c_order(x), out)
    return out


def correlation_to_input(y, weight, /, *, windows, groups):
    cdef window_job job
    if not plan_correlation(&job, y, weight, windows, groups, weight.shape[1] * groups, len(weight)):
        return NotImplemented
    size, kernel, stride, padding, dilation, counts = windows
    if size == counts and max(stride) == 1 and job.channels >= max(job.filters, 8):
        # It is a correlation with the mirrored filters, which needs no patches.
        mirrored = weight.reshape(groups, job.filters, job.channels, job.taps).swapaxes(1, 2)[..., ::-1]
        padding = tuple([(taps - 1) * gap - cut for taps, gap, cut in zip(kernel, dilation, padding)])
        windows = size, kernel, stride, padding, dilation, counts
        return correlation(y, mirrored.reshape(-1, job.filters, *kernel), windows=windows, groups=groups)
    cdef cnp.ndarray filters = in_c_order(weight)
    out = new_planes(cnp.PyArray_TYPE(filters), (len(y), weight.shape[1] * groups, *Windows(*windows).size))
    job.weight = filters.data
    run_windows(&job, CORRELATE_BACK, out, in_c_order(y))
    return out


def correlation_to_weight(y, x, /, *, windows, groups):
    cdef window_job job
    if not plan_correlation(&job, y, x, windows, groups, x.shape[1], y.shape[1]):
        return NotImplemented
    cdef Py_ssize_t blocks = job.groups * ceil_div(job.channels, job.block)
    job.parts = min(ceil_div(WEIGHT_TASKS, blocks), job.images * ceil_div(job.windows, WINDOW_BAND))
    cdef cnp.ndarray image = in_c_order(x)
    sums = new_planes(cnp.PyArray_TYPE(image), (job.parts, groups, job.channels * job.taps, job.filters))
    job.weight = sums.data
    run_windows(&job, CORRELATE_WEIGHT, image, in_c_order(y))
    with numpy.errstate(all="ignore"):
        total = numpy.add.reduce(sums)
    return total.mT.reshape(y.shape[1], job.channels, *Windows(*windows).kernel).copy()


cdef int run_pool(int kind, windows, cnp.ndarray image, cnp.ndarray result, cnp.ndarray indices) except -1:
    cdef window_job job
    read_windows(&job, windows)
    job.channels = image.shape[0] * image.shape[1]
    job.block = max(TASK_BYTES // 4 // (job.area * cnp.PyArray_ITEMSIZE(image)), 1)
    if indices is not None:
        job.indices = <int64_t*>indices.data
    return run_windows(&job, kind, image, result)


cdef cnp.ndarray planes_like(array, tuple lengths):
    return new_planes(cnp.PyArray_TYPE(<cnp.ndarray>array), array.shape[:2] + lengths)


def window_max(x, /, *, windows):
    if not has_floats(x):
        return NotImplemented
    out = planes_like(x, Windows(*windows).counts)
    indices = new_planes(cnp.NPY_INT64, (<object>out).shape)
    run_pool(WINDOW_MAX, windows, in_c_order(x), out, indices)
    return out, indices


def window_max_to_input(y, indices, /, *, windows):
    if not (has_floats(y) and is_number_array(indices)) or (indices.dtype, indices.shape) != ("int64", y.shape):
        return NotImplemented
    out = planes_like(y, Windows(*windows).size)
    run_pool(WINDOW_MAX_BACK, windows, out, in_c_order(y), in_c_order(indices))
    return out


def window_sum(x, /, *, windows):
    if not has_floats(x):
        return NotImplemented
    out = planes_like(x, Windows(*windows).counts)
    run_pool(WINDOW_SUM, windows, in_c_order(x), out, None)
    return out


def window_sum_to_input(y, /, *, windows):
    if not has_floats(y):
        return NotImplemented
    out = planes_like(y, Windows(*windows).size)
    run_pool(WINDOW_SUM_BACK, windows, out, in_c_order(y), None)
    return out
