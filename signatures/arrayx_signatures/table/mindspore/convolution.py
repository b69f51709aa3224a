"""Convolutions in one to three dimensions, their transposes and their gradients."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from ...core.hints import Array
from ...core.windows import Lengths
from ..helpers import at_least_single, cast
from ..nn import convolution as nn
from ..nn.rearranging import pad
from ._arrays import Floats, Rank
from ._backward import masked, pullback
from ._dtypes import common_dtype
from ._images import ImageBatch, Images, SignalBatch, Signals, VolumeBatch, Volumes
from ._options import Ints, Length, OutputMask
from ._rows import operator

Bias = Annotated[Floats, Rank(1)]
Filters = Annotated[Floats, Rank(3, 4, 5)]
Padding = Literal["valid", "same"]
Gradients = tuple[Array, ...]

# By the rank of the weight.
_PLAIN = {3: nn.conv1d, 4: nn.conv2d, 5: nn.conv3d}
_TRANSPOSED = {3: nn.conv_transpose1d, 4: nn.conv_transpose2d, 5: nn.conv_transpose3d}


def _same_cropping(kernel: Lengths, stride: Lengths, dilation: Lengths) -> list[int]:
    """The amounts with which `pad` removes what padding="same" adds."""
    if set(stride) != {1}:
        raise ValueError(f"padding='same' needs a stride of 1, not {stride}")
    gaps = Length(len(kernel))("dilation", dilation)
    totals = [(taps - 1) * gap for taps, gap in zip(kernel, gaps, strict=True)]
    return [-amount for total in reversed(totals) for amount in (total // 2, total - total // 2)]


def _convolved(
    input: Any,
    weight: Any,
    bias: Any,
    stride: Lengths,
    padding: Lengths | Padding,
    dilation: Lengths,
    groups: int,
    transposed: bool = False,
    output_padding: Lengths = (0,),
) -> Any:
    if any(output_padding) and not transposed:
        raise ValueError(f"output_padding must be 0 unless transposed, not {output_padding}")
    dtype = common_dtype(*[x for x in (input, weight, bias) if x is not None])
    x, w, b = cast(input, dtype), cast(weight, dtype), None if bias is None else cast(bias, dtype)
    if not transposed:
        return cast(_PLAIN[weight.ndim](x, w, b, stride, padding, dilation, groups), input.dtype)
    cuts = 0 if isinstance(padding, str) else padding
    y = _TRANSPOSED[weight.ndim](x, w, b, stride, cuts, output_padding, groups, dilation)
    if padding == "same":
        y = pad(y, _same_cropping(weight.shape[2:], stride, dilation))
    return cast(y, input.dtype)


def _gradients(dout: Any, input: Any, weight: Any, bias: Any, *options: Any) -> Gradients:
    """The bias has a gradient even if there is none: the one that it would have."""
    dx, dw = pullback(
        lambda x, w: _convolved(x, w, bias, *options), dout, input, weight, name="dout"
    )
    channel = dout.ndim - weight.ndim + 1
    others = tuple(axis for axis in range(dout.ndim) if axis != channel)
    return dx, dw, cast(at_least_single(dout).sum(others), input.dtype)


@operator("nn.conv1d")
def Conv1DExt(
    input: Signals,
    weight: SignalBatch,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlate ([batch,] channel, length) with filters.

    `weight` is (filter, channel / groups, k). The result has the dtype of `input`.
    """
    return _convolved(input, weight, bias, stride, padding, dilation, groups)


@operator("nn.conv1d")
def Conv1DPadding(
    input: Signals,
    weight: SignalBatch,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Padding = "valid",
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    """`Conv1DExt` with no padding, or with enough to keep the size.

    "same" needs a stride of 1, and puts the extra element of an odd amount at the end.
    """
    return _convolved(input, weight, bias, stride, padding, dilation, groups)


@operator("nn.conv2d")
def Conv2DExt(
    input: Images,
    weight: ImageBatch,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlate ([batch,] channel, height, width) with filters.

    `weight` is (filter, channel / groups, kh, kw). The result has the dtype of `input`.
    """
    return _convolved(input, weight, bias, stride, padding, dilation, groups)


@operator("nn.conv2d")
def Conv2DPadding(
    input: Images,
    weight: ImageBatch,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Padding = "valid",
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    """`Conv2DExt` with no padding, or with enough to keep the size.

    "same" needs a stride of 1, and puts the extra element of an odd amount at the end.
    """
    return _convolved(input, weight, bias, stride, padding, dilation, groups)


@operator("nn.conv3d")
def Conv3DExt(
    input: Volumes,
    weight: VolumeBatch,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlate ([batch,] channel, depth, height, width) with filters.

    `weight` is (filter, channel / groups, kd, kh, kw). The result has the dtype of `input`.
    """
    return _convolved(input, weight, bias, stride, padding, dilation, groups)


@operator("nn.conv3d")
def Conv3DPadding(
    input: Volumes,
    weight: VolumeBatch,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Padding = "valid",
    dilation: Ints = 1,
    groups: int = 1,
) -> Array:
    """`Conv3DExt` with no padding, or with enough to keep the size.

    "same" needs a stride of 1, and puts the extra element of an odd amount at the end.
    """
    return _convolved(input, weight, bias, stride, padding, dilation, groups)


@operator("nn.conv_transpose2d")
def ConvTranspose2D(
    input: Images,
    weight: ImageBatch,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Array:
    """The transpose of `Conv2DExt`. `weight` is (channel, filter / groups, kh, kw)."""
    return _convolved(input, weight, bias, stride, padding, dilation, groups, True, output_padding)


@operator("nn.conv2d nn.conv_transpose2d")
def Convolution(
    input: Floats,
    weight: Filters,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = 1,
    transposed: bool = False,
    output_padding: Ints = 0,
    groups: int = 1,
) -> Array:
    """A convolution or its transpose, in as many dimensions as `weight` has beyond two."""
    options = stride, padding, dilation, groups, transposed, output_padding
    return _convolved(input, weight, bias, *options)


@operator("vjp")
def ConvolutionGrad(
    dout: Floats,
    input: Floats,
    weight: Filters,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    dilation: Ints = (1, 1),
    transposed: bool = False,
    output_padding: Ints = 0,
    groups: int = 1,
    output_mask: OutputMask = (),
) -> Gradients:
    """The gradients of `Convolution` for its input, weight and bias.

    Inferred: the gradients that `output_mask` turns off are zeros. An empty mask turns none off.
    """
    dilation = (1,) if dilation == (1, 1) else dilation  # the default serves every rank
    options = stride, padding, dilation, groups, transposed, output_padding
    return masked(_gradients(dout, input, weight, bias, *options), output_mask)


@operator("nn.conv2d nn.conv_transpose2d")
def ConvolutionStr(
    input: Floats,
    weight: Filters,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Padding = "valid",
    dilation: Ints = 1,
    transposed: bool = False,
    output_padding: Ints = 0,
    groups: int = 1,
) -> Array:
    """`Convolution` with no padding, or with enough to keep the size at a stride of 1.

    Inferred: `transposed`, for which MindSpore has no rule, transposes the padded convolution.
    """
    options = stride, padding, dilation, groups, transposed, output_padding
    return _convolved(input, weight, bias, *options)


@operator("vjp")
def ConvolutionStrGrad(
    dout: Floats,
    input: Floats,
    weight: Filters,
    bias: Bias | None = None,
    stride: Ints = 1,
    padding: Padding = "valid",
    dilation: Ints = 1,
    transposed: bool = False,
    output_padding: Ints = 0,
    groups: int = 1,
    output_mask: OutputMask = (),
) -> Gradients:
    """The gradients of `ConvolutionStr` for its input, weight and bias.

    Inferred: the gradients that `output_mask` turns off are zeros. An empty mask turns none off.
    """
    options = stride, padding, dilation, groups, transposed, output_padding
    return masked(_gradients(dout, input, weight, bias, *options), output_mask)
