"""Primitives written in other rows, for devices that lack their kernels.

Operands arrive as arrays of one dtype. The planner casts and broadcasts the result.
"""
