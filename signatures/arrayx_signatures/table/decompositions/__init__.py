"""Primitives written in other rows, for devices that lack their kernels and for `jit` to fuse.

Operands have the dtypes of the primitive's loop. The caller casts and broadcasts the result.
Under `jit` they are symbols, which have a dtype but no shape, values or memory.
"""
