# Where a view lies in the memory that a level follows.
#
# A level keeps one dense shadow (a tangent or an adjoint) for each block of memory. A view
# of the memory is the same view of the shadow, so taking a view is never recorded:
#
#     memory  [a b c d e f]     x[1::2]  ->  Place(offset 1, stride 2)
#     shadow  [. g . g . g]

cdef extern from "numpy/arrayobject.h":
    int NPY_HALF, NPY_USERDEF


cdef enum:
    INLINE_DIMS = 4


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Place:
    """An offset, a shape and strides, in bytes, with no memory behind them."""

    cdef npy_intp offset
    cdef int ndim
    cdef npy_intp* shape
    cdef npy_intp* strides
    cdef npy_intp inline[2 * INLINE_DIMS]
    cdef readonly cnp.dtype dtype

    def __dealloc__(self):
        if self.shape != self.inline:
            PyMem_Free(self.shape)

    cdef tuple lengths(self):
        return tuple([self.shape[axis] for axis in range(self.ndim)])

    cdef npy_intp size(self) noexcept:
        cdef npy_intp size = 1
        cdef int axis
        for axis in range(self.ndim):
            size *= self.shape[axis]
        return size

    cdef bint is_distinct(self) noexcept:
        return are_distinct(self.ndim, self.shape, self.strides, self.dtype.itemsize)

    cdef bint matches(self, cnp.ndarray view) except -1:
        """Whether `view` has this shape, strides and dtype."""
        cdef int axis
        if view.ndim != self.ndim:
            return False
        for axis in range(self.ndim):
            if view.shape[axis] != self.shape[axis]:
                return False
            if view.strides[axis] != self.strides[axis] and self.shape[axis] > 1:
                return False
        return same_dtype(view.descr, self.dtype)


cdef inline bint same_dtype(first, second) except -1:
    return first is second or first == second


cdef Place new_place(npy_intp offset, int ndim, npy_intp* shape, npy_intp* strides, cnp.dtype dtype):
    cdef Place place = Place.__new__(Place)
    place.shape = place.inline
    if ndim > INLINE_DIMS:
        place.shape = <npy_intp*>PyMem_Malloc(2 * ndim * sizeof(npy_intp))
        if place.shape == NULL:
            raise MemoryError
    place.offset, place.ndim, place.dtype, place.strides = offset, ndim, dtype, place.shape + ndim
    cdef int axis
    for axis in range(ndim):
        place.shape[axis], place.strides[axis] = shape[axis], strides[axis]
    return place


cdef inline Place place_like(cnp.ndarray view, npy_intp offset):
    return new_place(offset, view.ndim, view.shape, view.strides, view.descr)


@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Frame:
    """The layout of a block of followed memory, and of its shadow."""

    cdef Place memory  # its offset is the address
    cdef Place shadow  # the same object, if the memory is in C order
    cdef object device  # None on the CPU
    cdef Py_ssize_t size  # in bytes


cpdef Frame frame_of(ndarray array):
    cdef Frame frame = Frame.__new__(Frame)
    cdef ndarray top = owner(array)
    frame.memory = frame.shadow = place_like(array.view, <npy_intp>array.view.data)
    frame.size = frame.memory.size() * cnp.PyArray_ITEMSIZE(array.view)
    if top.storage is not None and top.storage.placement is not None:
        frame.device = top.storage.placement.device
    if not cnp.PyArray_IS_C_CONTIGUOUS(array.view):
        if not frame.memory.is_distinct():
            raise ValueError("a derivative cannot be written to memory whose elements overlap")
        frame.shadow = place_like(array.view, 0)
        stride = cnp.PyArray_ITEMSIZE(array.view)
        for axis in finest_first(frame.memory):
            frame.shadow.strides[<int>axis] = stride
            stride *= frame.memory.shape[<int>axis]
    return frame


cdef list finest_first(Place place):
    return [pair[1] for pair in sorted([(abs(place.strides[axis]), axis) for axis in range(place.ndim)])]


cdef npy_intp shadow_offset(Frame frame, list axes, npy_intp address) except? -1:
    """The offset in the shadow of the element at an address."""
    cdef Place memory = frame.memory
    cdef npy_intp index, rest = address - memory.offset, offset = 0
    cdef int axis
    for axis in axes:
        rest -= min(memory.strides[axis], 0) * (memory.shape[axis] - 1)
    for axis in reversed(axes):
        if memory.shape[axis] > 1:
            index = rest // abs(memory.strides[axis])
            rest -= index * abs(memory.strides[axis])
            if not 0 <= index < memory.shape[axis]:
                raise ValueError(OUTSIDE)
            if memory.strides[axis] < 0:
                index = memory.shape[axis] - 1 - index
            offset += index * frame.shadow.strides[axis]
    if not 0 <= rest < memory.dtype.itemsize:
        raise ValueError(OUTSIDE)
    return offset + rest


OUTSIDE = "a view made with explicit strides reaches outside the array that is being differentiated"


cpdef Place locate(Frame frame, ndarray array):
    """Where `array` is in the frame's shadow; None if it is the whole of it."""
    cdef cnp.ndarray view = array.view
    cdef npy_intp address = <npy_intp>view.data, last, expected
    cdef char* low
    cdef char* high
    cdef int axis
    if address == frame.memory.offset and frame.memory.matches(view):
        return None
    if not same_dtype(view.descr, frame.memory.dtype):
        if frame.memory.dtype.kind not in b"fc" or view.descr.char.lower() != frame.memory.dtype.char.lower():
            raise TypeError(f"a derivative cannot follow memory of dtype {frame.memory.dtype} viewed as {view.descr}")
    if cnp.PyArray_SIZE(view) == 0:
        return place_like(view, 0)
    cdef Place place = place_like(view, address - frame.memory.offset)
    if frame.shadow is frame.memory:
        memory_bounds(view, &low, &high)
        last = frame.memory.offset + frame.size
        if <npy_intp>low < frame.memory.offset or <npy_intp>high > last:
            raise ValueError(OUTSIDE)
        return place
    axes = finest_first(frame.memory)
    place.offset = expected = shadow_offset(frame, axes, address)
    last = address
    for axis in range(view.ndim):
        if view.shape[axis] > 1:
            place.strides[axis] = shadow_offset(frame, axes, address + view.strides[axis]) - place.offset
            last += (view.shape[axis] - 1) * view.strides[axis]
            expected += (view.shape[axis] - 1) * place.strides[axis]
            if shadow_offset(frame, axes, last) != expected:
                raise ValueError(OUTSIDE)
    return place


cdef ndarray view_at(ndarray base, npy_intp offset, Place place):
    return wrap_view(strided_layout(base.view, offset, place.ndim, place.shape, place.strides, place.dtype), base)


cpdef bint is_inexact(cnp.dtype dtype) except -1:
    """Whether values of this dtype can carry a derivative."""
    if cnp.NPY_FLOAT <= dtype.type_num <= cnp.NPY_CLONGDOUBLE or dtype.type_num == NPY_HALF:
        return True
    return dtype.type_num >= NPY_USERDEF and dtype.name == "bfloat16"


cdef bint needs_derivative(cnp.dtype dtype) except -1:
    """Whether values that come from followed ones have a derivative. Refuses to lose one."""
    if is_inexact(dtype):
        return True
    if dtype.kind in b"biu":
        return False
    raise TypeError(
        f"an array of dtype {dtype} cannot hold a derivative; "
        "use a floating-point dtype, or call stop_gradient first"
    )


@cython.no_gc
cdef class Track(Tracer):
    """A differentiating level's tracer of a block of memory."""

    cdef public Frame frame
    cdef public bint spoiled
    cdef Py_ssize_t index   # on a tape
    cdef Py_ssize_t region  # the checkpoint that can recompute it, or 0
    # For memory from before a checkpoint: the last one that wrote it, and the bytes saved since.
    cdef Py_ssize_t written_in, saved_bytes


cpdef Track track_of(Level level, value):
    """The level's tracer of `value`, or None if it carries no derivative at that level."""
    if not is_array(value) or not is_inexact((<ndarray>value).view.descr):
        return None
    cdef Track track = <Track>find_tracer(<ndarray>value, level)
    if track is not None and track.spoiled:
        raise ValueError(
            "an argument that is being differentiated was used after being overwritten through "
            "another reference to its memory; pass a copy of it"
        )
    return track


cpdef tuple plan_write(Level level, ndarray target, value):
    """The target's tracer or None, its frame and its place; None if no derivative is involved."""
    cdef Track track = track_of(level, target)
    if track is None:
        if find_tracer(target, level) is not None:
            raise TypeError(f"cannot write through a view of dtype {target.dtype} to memory that carries a derivative")
        if track_of(level, value) is None or not needs_derivative(target.view.descr):
            return None
    cdef Frame frame = frame_of(owner(target)) if track is None else track.frame
    cdef Place place = locate(frame, target)
    if place is not None and not place.is_distinct() and cnp.PyArray_ISWRITEABLE(target.view):
        raise ValueError("a derivative cannot be written to a view whose elements overlap")
    return track, frame, place
