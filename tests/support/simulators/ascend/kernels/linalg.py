"""Matrix products and factorisations."""

import numpy as np

from ..dtypes import BF16, F16, F32, U32, convert, promote, widen
from ..status import AI_CPU_FAULT, VECTOR_CORE_FAULT, Refusal, Violation, require
from .rules import broadcast_shapes, expect, expect_castable, expect_dtype, kernel

KEEP_DTYPE, ALLOW_LOWER_PRECISION, USE_FP16, USE_HF32, USE_FP32_ADD = range(5)
REDUCED, COMPLETE, R_ONLY = range(3)
LARGEST_CHOLESKY = 8192


def cube_operand(x, dtype, math_type):
    """Rounds an input as the cube unit would under the given cubeMathType."""
    values = widen(x, dtype)
    if dtype == F32 and math_type == USE_FP16:
        return widen(values, F16)
    if dtype == F32 and math_type in (ALLOW_LOWER_PRECISION, USE_HF32):
        rounded = ((values.view(U32) + 0x800) & 0xFFFF_F000).view(F32)  # 11 fraction bits
        return np.where(np.isfinite(values), rounded, values)
    return values


def _multiply(a, b, out, math_type):
    dtype = promote(a.dtype, b.dtype)
    inner = b.shape[-2] if b.ndim > 1 else b.shape[0]
    require(a.shape[-1] == inner, f"shapes {a.shape} and {b.shape} do not multiply")
    columns = b.shape[-1:] if b.ndim > 1 else ()
    expect(out, broadcast_shapes(a.shape[:-2], b.shape[:-2]) + a.shape[-2:-1] + columns)

    def compute():
        product = cube_operand(a, dtype, math_type) @ cube_operand(b, dtype, math_type)
        # Before 9.1, only the cube unit's product of two matrices reaches float32 unrounded.
        return product if b.ndim <= 2 and inner > 1 else convert(product, dtype)

    return compute


@kernel("Matmul")
def matmul(a, b, out, math_type):
    dtype = promote(a.dtype, b.dtype)
    require(KEEP_DTYPE <= math_type <= USE_FP32_ADD, f"there is no cubeMathType {math_type}")
    require(math_type != USE_FP16 or dtype != BF16, "cubeMathType 2 does not take bfloat16")
    require(math_type != USE_HF32 or dtype == F32, "cubeMathType 3 takes only float32")
    return _multiply(a, b, out, math_type)


@kernel("BatchMatMul")
def batch_matmul(a, b, out, math_type):
    require(KEEP_DTYPE <= math_type <= USE_HF32, f"there is no cubeMathType {math_type}")
    return _multiply(a, b, out, math_type)


def _require_square(a):
    require(a.ndim >= 2 and a.shape[-1] == a.shape[-2], f"shape {a.shape} is not square")


def _on_ai_cpu(factorise, a, **options):
    try:
        return factorise(widen(a), **options)
    except np.linalg.LinAlgError as error:
        raise Refusal(str(error), AI_CPU_FAULT) from None


@kernel("Inverse")
def inverse(a, out):
    _require_square(a)
    expect(out, a.shape, a.dtype)
    return lambda: _on_ai_cpu(np.linalg.inv, a)


@kernel("LinalgCholesky")
def cholesky(a, upper, out):
    _require_square(a)
    require(a.shape[-1] <= LARGEST_CHOLESKY, "the matrix is too large")
    expect(out, a.shape, a.dtype)

    def compute():
        try:
            return np.linalg.cholesky(widen(a), upper=bool(upper))
        except np.linalg.LinAlgError:
            raise Violation(
                "the kernel asserts that each pivot is positive", VECTOR_CORE_FAULT
            ) from None

    return compute


@kernel("LinalgQr")
def qr(a, mode, q, r):
    require(mode in (REDUCED, COMPLETE, R_ONLY), f"there is no mode {mode}")
    *batch, rows, columns = a.shape
    inner = rows if mode == COMPLETE else min(rows, columns)
    expect(r, (*batch, inner, columns), a.dtype)
    if mode == R_ONLY:
        require(not q.size, "Q must be empty in mode 2")
        return lambda: (None, _on_ai_cpu(np.linalg.qr, a, mode="r"))
    expect(q, (*batch, rows, inner), a.dtype)
    return lambda: _on_ai_cpu(np.linalg.qr, a, mode="complete" if mode == COMPLETE else "reduced")


@kernel("Svd")
def svd(a, full_matrices, computes_vectors, sigma, u, v):
    """Unlike NumPy's, it gives V and not its adjoint, and sigma in the input's dtype."""
    *batch, rows, columns = a.shape
    rank = min(rows, columns)
    expect(sigma, (*batch, rank), a.dtype)
    expect_dtype(u, a.dtype)
    expect_dtype(v, a.dtype)
    if computes_vectors:
        expect(u, (*batch, rows, rows if full_matrices else rank))
        expect(v, (*batch, columns, columns if full_matrices else rank))

    def compute():
        if not np.isfinite(a).all():  # LAPACK may never return from these
            raise Refusal("the decomposition did not converge", AI_CPU_FAULT)
        left, values, adjoint = _on_ai_cpu(np.linalg.svd, a, full_matrices=bool(full_matrices))
        return (values, left, adjoint.mT.conj()) if computes_vectors else (values, None, None)

    return compute


@kernel("Slogdet")
def slogdet(a, sign_out, log_out):
    _require_square(a)
    require(a.shape[-1], "the matrix is empty")
    for out in (sign_out, log_out):
        expect(out, a.shape[:-2])
        expect_castable(a.dtype, out.dtype)

    def compute():
        if not np.isfinite(a).all():
            raise Violation("Inf and NaN are not supported", AI_CPU_FAULT)
        return np.linalg.slogdet(a)

    return compute


@kernel("TriangularSolve")
def triangular_solve(b, a, upper, transpose, has_unit_diagonal, x_out, matrix_out):
    _require_square(a)
    expect_dtype(a, b.dtype)
    require(a.shape[-1] == b.shape[-2], f"shapes {a.shape} and {b.shape} do not match")
    require(not has_unit_diagonal or a.dtype == F32, "a unit diagonal takes only float32")
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    expect(x_out, batch + b.shape[-2:], b.dtype)
    expect(matrix_out, batch + a.shape[-2:], b.dtype)

    def compute():
        triangle = np.triu(a) if upper else np.tril(a)
        system = triangle.mT if transpose else triangle
        x = np.zeros(x_out.shape, b.dtype)
        rows = range(a.shape[-1])
        # Substitution, unlike LAPACK, lets a zero on the diagonal give Inf.
        for row in reversed(rows) if bool(upper) != bool(transpose) else rows:
            rest = b[..., row, :] - (system[..., row, None, :] @ x)[..., 0, :]
            x[..., row, :] = rest if has_unit_diagonal else rest / system[..., row, row, None]
        return x, np.broadcast_to(triangle, matrix_out.shape)

    return compute
