"""The loop that carries out a plan, which runs at every call of a jitted function."""

cimport numpy as cnp
from numpy cimport npy_intp

from arrayx_signatures.core._native cimport (
    MAX_DIMS,
    PRIVATE,
    ndarray,
    new_array,
    strided_layout,
    wrap_memory,
    wrap_view,
)

from arrayx_signatures.core import journal
from arrayx_signatures.core._native import current_observer, placement_of
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.placement import allocate
from arrayx_signatures.core.rows import ax

from .buffers import KernelCall
from .instructions import Slot, View

cnp.import_array()


def run_steps(str device, blocks, list steps, list memories, list scalars):
    """`memories` has an array for each block, or None while the block has no memory."""
    cdef list begins, ends
    cdef tuple work
    cdef bint on_cpu = device == CPU
    observer = None if on_cpu else current_observer()
    memories += [None] * (len(blocks) - len(memories))
    for step in steps:
        call, begins, ends, donors = <tuple>step
        for block, donor in <list>donors:
            memories[block] = memories[donor]
        for block in begins:
            if not on_cpu:
                memories[block] = provided(memories[block], blocks[block], device, observer)
            elif memories[block] is None:
                memories[block] = new_block(<tuple>blocks[block])
        work = <tuple>call
        if type(call) is KernelCall:
            operands = [located(<ndarray>memories[block], offset, on_cpu) for block, offset in <list>work[1]]
            numbers = [scalars[slot] for slot in <list>work[2]]
            work[0](operands, numbers)
            if not on_cpu:
                journal.note("kernel", "fused")
            if observer is not None:
                observer.launched_generated(work[0], [(memories[block], offset) for block, offset in <list>work[1]], numbers)
            operands = None
        else:
            work[0](*[resolved(x, memories, scalars) for x in <tuple>work[2]], out=resolved(work[1], memories, scalars))
        for block in ends:
            memories[block] = None


cdef object new_block(tuple block):
    cdef npy_intp size = block[0]
    cdef cnp.dtype dtype = block[1]
    if dtype.type_num > cnp.NPY_DOUBLE or not dtype.isnative:  # only views of it are computed
        return ax.empty.on_host(size, dtype)
    return wrap_memory(new_array(dtype.type_num, 1, &size, NULL), PRIVATE)


cdef object provided(memory, block, str device, observer):
    if memory is None:
        return allocate(device, (block.size,), block.dtype)
    if (placement := placement_of(memory)).memory is None:
        placement.memory = placement.backend.allocate(device, block.size, block.dtype)
        if observer is not None:
            observer.allocated(placement, block.size, block.dtype)
    return memory


cdef tuple located(ndarray memory, offset, bint on_cpu):
    if on_cpu:
        return memory.view, offset
    placement = placement_of(memory)
    return placement.memory, placement.offset_of(memory.view) + offset


cdef object resolved(operand, list memories, list scalars):
    cdef npy_intp lengths[MAX_DIMS]
    cdef npy_intp steps[MAX_DIMS]
    cdef tuple shape, strides
    if type(operand) is not View:
        return scalars[(<tuple>operand)[0]] if type(operand) is Slot else operand
    block, offset, shape, strides, dtype = <tuple>operand
    for axis in range(len(shape)):
        lengths[axis], steps[axis] = shape[axis], strides[axis]
    cdef ndarray memory = <ndarray>memories[block]
    return wrap_view(strided_layout(memory.view, offset, len(shape), lengths, steps, dtype), memory)
