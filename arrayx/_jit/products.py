"""Pass: write a large product with a vector as a multiplication and a sum, which fuse.

It uses each element of the matrix once, so it costs what reading the matrix costs. In a kernel
that one reading also serves its neighbours, such as the transposed product of a backward pass.
"""

from __future__ import annotations

from arrayx_signatures.core._native import LARGE

from .boxes import packed
from .instructions import Block, Instruction, Program, View


def expand_vector_products(program: Program) -> Program:
    blocks = list(program.blocks)
    instructions = [
        part
        for x in program.instructions
        for part in (_expanded(x, blocks) if is_float_product(x) else [x])
    ]
    return Program(program.device, tuple(blocks), tuple(instructions))


def is_float_product(instruction: Instruction) -> bool:
    dtype = instruction.out.dtype
    is_product = instruction.name == "matmul" and dtype.kind == "f"
    return is_product and all(view.dtype == dtype for view in instruction.reads)


def _expanded(product: Instruction, blocks: list[Block]) -> list[Instruction]:
    out, (a, b), dtype = product.out, product.inputs, product.out.dtype
    if len(b.shape) > 2:
        return [product]
    if len(b.shape) == 1:
        b, out = _with_axis(b, 1), _with_axis(out, len(out.shape))
    shape = (*a.shape, b.shape[1])  # rows, if there are any, then depth and columns
    size = a.size * shape[-1]
    if size < LARGE or not (size in (a.size, b.size) or shape[-2] == 1):
        return [product]
    a, out = _with_axis(a, len(a.shape)), _with_axis(out, len(out.shape) - 1)
    if shape[-2] == 1:
        return [Instruction("multiply", out, (a, b), (dtype, dtype))]
    # The terms are in the matrix's order, which the loops then follow.
    matrix = a.strides if size == a.size else (0,) * (len(shape) - 2) + b.strides
    terms = packed(View(0, 0, shape, matrix, dtype), len(blocks))
    blocks.append(Block(size, dtype, True, False))
    return [
        Instruction("multiply", terms, (a, b), (dtype, dtype)),
        Instruction("reduce_sum", out, (terms,), axes=(len(shape) - 2,)),
    ]


def _with_axis(view: View, axis: int) -> View:
    shape, strides = view.shape, view.strides
    return view._replace(
        shape=(*shape[:axis], 1, *shape[axis:]), strides=(*strides[:axis], 0, *strides[axis:])
    )
