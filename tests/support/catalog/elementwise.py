"""Arithmetic, comparisons and logic, and their forms that write in place."""

import numpy

from ._entries import each, maps, normal, uniform

X, Y, Z = (2 * normal(3, 4, seed=seed) for seed in range(3))
UNIT = uniform(3, 4)

each(
    """
    Abs           ax.abs(x)                    x.abs()
    AsinhExt      ax.asinh(x)                  x.asinh()
    AtanExt       ax.atan(x)                   x.atan()
    Ceil          ax.ceil(x)                   x.ceil()
    Cos           ax.cos(x)                    x.cos()
    Cosh          ax.cosh(x)                   x.cosh()
    Erf           ax.special.erf(x)            x.erf()
    Erfc          ax.special.erfc(x)           x.erfc()
    Exp           ax.exp(x)                    x.exp()
    Exp2          ax.exp2(x)                   x.exp2()
    Expm1         ax.expm1(x)                  x.expm1()
    Floor         ax.floor(x)                  x.floor()
    Frac          x - ax.trunc(x)              x.frac()
    Neg           -x                           x.neg()
    Reciprocal    1 / x                        x.reciprocal()
    Round         ax.round(x, 1)               x.round(decimals=1)
    Sign          ax.sign(x)                   x.sign()
    Sin           ax.sin(x)                    x.sin()
    Sinc          ax.sinc(x)                   x.sinc()
    Sinh          ax.sinh(x)                   x.sinh()
    Square        ax.square(x)                 x.square()
    Tan           ax.tan(x)                    x.tan()
    Trunc         ax.trunc(x)                  x.trunc()
    AddScalar     x + 3 * 0.5                  x.add(0.5, alpha=3)
    SubScalar     x - 3 * 0.5                  x.sub(0.5, alpha=3)
    Muls          x * 1.5                      x.mul(1.5)
    Divs          x / 1.5                      x.div(1.5)
    DivMods       ax.trunc(x / 1.5)            x.div(1.5, rounding_mode='trunc')
    FmodScalar    ax.fmod(x, 1.5)              x.fmod(1.5)
    ClampScalar   ax.clip(x, -1, 1)            x.clamp(-1, 1)
    FloorDivScalar         x // 1.5            x.div(1.5, rounding_mode='floor')
    RemainderTensorScalar  x % 1.5             x.remainder(1.5)
    PowScalarTensor        1.5 ** x            torch.pow(1.5, x)
    PowTensorScalar        x ** 3              x.pow(3)
    InplaceAddsExt         x += 3 * 0.5        _ = x.add_(0.5, alpha=3)
    InplaceSubScalar       x -= 3 * 0.5        _ = x.sub_(0.5, alpha=3)
    InplaceMuls            x *= 1.5            _ = x.mul_(1.5)
    InplaceDivs            x /= 1.5            _ = x.div_(1.5)
    InplaceFloorDivides    x //= 1.5           _ = x.div_(1.5, rounding_mode='floor')
    InplaceDivMods         ax.trunc(x / 1.5, out=x)  x.div_(1.5, rounding_mode='trunc')
    InplaceExp             ax.exp(x, out=x)    x.exp_()
    InplaceFloor           ax.floor(x, out=x)  x.floor_()
    InplaceClampScalar     ax.clip(x, -1, 1, out=x)  x.clamp_(-1, 1)
    InplaceRemainderTensorScalar  x %= 1.5     _ = x.remainder_(1.5)
    """,
    x=X,
)
each(
    """
    AcosExt        ax.acos(x)                   x.acos()
    AsinExt        ax.asin(x)                   x.asin()
    Atanh          ax.atanh(x)                  x.atanh()
    Erfinv         ax.special.erfinv(x)         x.erfinv()
    Log            ax.log(x)                    x.log()
    Log10          ax.log10(x)                  x.log10()
    Log1p          ax.log1p(x)                  x.log1p()
    Log2           ax.log2(x)                   x.log2()
    Rsqrt          1 / ax.sqrt(x)               x.rsqrt()
    Sqrt           ax.sqrt(x)                   x.sqrt()
    InplaceErfinv  ax.special.erfinv(x, out=x)  x.erfinv_()
    InplaceLog     ax.log(x, out=x)             x.log_()
    XLogYScalarOther  ax.special.xlogy(x, 1.5)  torch.xlogy(x, 1.5)
    XLogYScalarSelf   ax.special.xlogy(1.5, x)  torch.xlogy(1.5, x)
    """,
    x=UNIT,
)
maps("AcoshExt", "ax.acosh(x)", "x.acosh()", x=1 + UNIT)
maps("Tanh", "ax.tanh(x)", "x.tanh()", backward="TanhGrad", x=X)
maps("InplaceTanh", "ax.tanh(x, out=x)", "x.tanh_()", x=X)
maps("RemainderScalarTensor", "1.5 % x", "1.5 - x * (1.5 / x).floor()", x=X)
each(
    """
    Add            x + y                     x.add(y)
    AddExt         x + 3 * y                 x.add(y, alpha=3)
    Sub            x - y                     x.sub(y)
    SubExt         x - 3 * y                 x.sub(y, alpha=3)
    Mul            x * y                     x.mul(y)
    Div            x / y                     x.div(y)
    DivMod         ax.trunc(x / y)           x.div(y, rounding_mode='trunc')
    FloorDiv       x // y                    x.div(y, rounding_mode='floor')
    FmodTensor     ax.fmod(x, y)             x.fmod(y)
    Atan2Ext       ax.atan2(x, y)            x.atan2(y)
    LogAddExp      ax.logaddexp(x, y)        x.logaddexp(y)
    LogAddExp2     ax.logaddexp2(x, y)       x.logaddexp2(y)
    LerpScalar     ax.lerp(x, y, 0.7)        x.lerp(y, 0.7)
    RemainderTensorTensor  x % y             x.remainder(y)
    InplaceAddExt  x += 3 * y                _ = x.add_(y, alpha=3)
    InplaceSubExt  x -= 3 * y                _ = x.sub_(y, alpha=3)
    InplaceMul     x *= y                    _ = x.mul_(y)
    InplaceDiv     x /= y                    _ = x.div_(y)
    InplaceDivMod  ax.trunc(x / y, out=x)    x.div_(y, rounding_mode='trunc')
    AssignAdd      x += y                    _ = x.add_(y)
    AssignSub      x -= y                    _ = x.sub_(y)
    InplaceFloorDivide  x //= y              _ = x.div_(y, rounding_mode='floor')
    InplaceRemainderTensorTensor  x %= y     _ = x.remainder_(y)
    """,
    x=X,
    y=Y[0],
)
each(
    """
    Pow    x ** y                   x.pow(y)
    Xlogy  ax.special.xlogy(y, x)   torch.xlogy(y, x)
    Polar  x * ax.exp(1j * y)       torch.polar(x, y)
    """,
    x=UNIT,
    y=Y,
)
each(
    """
    AddcdivExt   x + 0.5 * y / z   x.addcdiv(y, z, value=0.5)
    AddcmulExt   x + 0.5 * y * z   x.addcmul(y, z, value=0.5)
    Lerp         ax.lerp(x, y, z)  x.lerp(y, z)
    """,
    x=X,
    y=Y,
    z=Z,
)
each(
    """
    ClampTensor         ax.clip(x, low, high)         x.clamp(low, high)
    InplaceClampTensor  ax.clip(x, low, high, out=x)  x.clamp_(low, high)
    """,
    x=X,
    low=-UNIT,
    high=UNIT[0],
)
maps("Maximum", "ax.maximum(x, y)", "x.maximum(y)", backward="MaximumGrad", x=X, y=Y)
maps("Minimum", "ax.minimum(x, y)", "x.minimum(y)", backward="MinimumGrad", x=X, y=Y)
maps(
    "MaximumGradGrad",
    "ax.jvp(ax.maximum, (x, y), (dx, dy))[1]",
    "torch.where(x > y, dx, dy)",
    x=X,
    y=Y,
    dx=Z,
    dy=UNIT,
)
each(
    """
    Equal               x == y                x.eq(y)
    EqualExt            ax.array_equal(x, y)  x.equal(y)
    NotEqual            x != y                x.ne(y)
    NeScalar            x != 2                x.ne(2)
    Greater             x > y                 x.gt(y)
    GreaterEqual        x >= y                x.ge(y)
    GreaterEqualScalar  x >= 2                x.ge(2)
    Less                x < y                 x.lt(y)
    LessEqual           x <= y                x.le(y)
    BitwiseAndTensor    x & y                 x.bitwise_and(y)
    BitwiseOrTensor     x | y                 x.bitwise_or(y)
    BitwiseXorTensor    x ^ y                 x.bitwise_xor(y)
    BitwiseAndScalar    x & 5                 x.bitwise_and(5)
    BitwiseOrScalar     x | 5                 x.bitwise_or(5)
    BitwiseXorScalar    x ^ 5                 x.bitwise_xor(5)
    BitwiseNot          ~x                    x.bitwise_not()
    LogicalAnd          ax.logical_and(x, y)  x.logical_and(y)
    LogicalOr           ax.logical_or(x, y)   x.logical_or(y)
    LogicalXor          ax.logical_xor(x, y)  x.logical_xor(y)
    LogicalNot          ax.logical_not(x)     x.logical_not()
    Gcd                 ax.gcd(x, y)          x.gcd(y)
    """,
    x=numpy.array([0, 0, 2, 2, -6, 9, 3]),
    y=numpy.array([0, 4, 0, 2, 4, 6, 7]),
)
maps("IsClose", "ax.isclose(x, y, rtol=0.5)", "x.isclose(y, rtol=0.5)", x=X, y=X + Y / 2)
each(
    """
    IsFinite  ax.isfinite(x)                                    x.isfinite()
    IsInf     ax.isinf(x)                                       x.isinf()
    IsNegInf  ax.isneginf(x)                                    x.isneginf()
    NanToNum  ax.nan_to_num(x, nan=1, posinf=2, neginf=-3)      x.nan_to_num(1, 2, -3)
    """,
    x=numpy.array([0.5, -1.5, numpy.inf, -numpy.inf, numpy.nan]),
    constant="x",
)
