"""Planners for the norms. `layers.py` says how a layer is run."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from .._native import ndarray
from ..layout import reshaped
from ..rows import ax
from ..specs import Spec, is_half, working_dtype
from .launch import find
from .layers import launched, layer
from .moves import FLOAT32, array_of, filled


class _Form(NamedTuple):
    """A norm as a kernel takes it."""

    kernel: str
    shape: tuple[int, ...]
    weight_shape: tuple[int, ...]
    options: dict[str, Any]

    def is_on(self, x: ndarray) -> bool:
        return any(find(x.device, self.kernel, dtype) for dtype in (x.dtype, FLOAT32))

    def weights(self, x: ndarray, *given: Any) -> list[ndarray]:
        """The weight, and any bias, with ones and zeros for None."""
        return [
            filled(x.device, self.weight_shape, x.dtype.type(neutral))
            if each is None
            else each.reshape(self.weight_shape)
            for each, neutral in zip(given, (1, 0), strict=False)
        ]

    def launched(self, inputs: list[ndarray], specs: list[Spec], **options: Any) -> Any:
        """The weights come last. Only an RMS norm's may be float32 beside halves."""
        *others, weight = inputs
        is_mixed = is_half(inputs[0].dtype) and weight.dtype == FLOAT32
        if is_mixed and self.kernel.startswith("nn.rms_norm"):
            return launched(self.kernel, others, specs, weight, **options, **self.options)
        return launched(self.kernel, inputs, specs, **options, **self.options)


def _by_channel(kernel: str, x: ndarray, vectors: list[Any], **options: Any) -> _Form | None:
    """If `x` is (batch, channel, ...), and each vector has a value for each channel."""
    shape = x.shape[1:2] + (1,) * (x.ndim - 2)
    if x.ndim < 2 or any(v is not None and v.shape != shape for v in vectors):
        return None
    return _Form(kernel, (*x.shape[:2], math.prod(x.shape[2:])), shape[:1], options)


def _form_of(x: ndarray, weight: Any, bias: Any, norm: Any, suffix: str = "") -> _Form | None:
    """None if the device has no kernel for this norm."""
    (axes, eps, groups, centres), given = norm[:4], [weight, bias]
    last, positions = x.shape[-len(axes) :], tuple(range(2 - x.ndim, 0))
    is_last = axes == tuple(range(-len(axes), 0)) and groups == 1
    forms: list[_Form | None] = []
    if is_last and all(p is None or p.shape == last for p in given) and (centres or bias is None):
        kernel = "nn.layer_norm" if centres else "nn.rms_norm"
        forms.append(_Form(kernel + suffix, x.shape, last, {"eps": eps}))
    if centres and axes == (-x.ndim, *positions) and groups == 1:
        forms.append(_by_channel("nn.batch_norm" + suffix, x, given, eps=eps))
    if centres and axes == (1 - x.ndim, *positions) and x.shape[1] % groups == 0:
        forms.append(_by_channel("nn.group_norm" + suffix, x, given, groups=groups, eps=eps))
    if centres and axes == positions and is_last:
        forms.append(_by_channel("nn.group_norm" + suffix, x, given, groups=x.shape[1], eps=eps))
    return next((form for form in forms if form and form.is_on(x)), None)


def _forward(form: _Form, x: ndarray, weight: Any, bias: Any) -> Any:
    """A tuple of the kernel's results, or None. Only `nn.batch_norm` gives its statistics."""
    given = [weight] if form.kernel == "nn.rms_norm" else [weight, bias]
    statistic = Spec(form.weight_shape, working_dtype(x.dtype))
    specs = [Spec(form.shape, x.dtype), *[statistic] * (2 if form.kernel == "nn.batch_norm" else 0)]
    found = form.launched([x.reshape(form.shape), *form.weights(x, *given)], specs)
    return found if found is None or len(specs) > 1 else (found,)


@layer("nn.normalized")
def _normalized(specs: list[Spec], x: ndarray, weight: Any, bias: Any, norm: Any) -> Any:
    form = _form_of(x, weight, bias, norm)
    found = form and _forward(form, x, weight, bias)
    return found and reshaped(found[0], x.shape)


@layer("nn.normalization")
def _normalization(specs: list[Spec], x: ndarray, weight: Any, bias: Any, norm: Any) -> Any:
    (axes, eps, groups, centres), positions = norm[:4], tuple(range(2 - x.ndim, 0))
    form = _by_channel("nn.batch_norm", x, [weight, bias], eps=eps)
    if not (form and form.is_on(x) and centres and groups == 1):
        return None
    if axes == positions:  # an instance norm is a batch norm of one example with many channels
        batch, channels, length = form.shape
        form = form._replace(shape=(1, batch * channels, length), weight_shape=(batch * channels,))
        weight, bias = (
            None if each is None else ax.broadcast_to(each, specs[1].shape)
            for each in (weight, bias)
        )
    elif axes != (-x.ndim, *positions):
        return None
    found = _forward(form, x, weight, bias)
    return found and tuple(reshaped(y, spec.shape) for y, spec in zip(found, specs, strict=True))


@layer("nn.normalized_by")
def _normalized_by(specs: list[Spec], x: ndarray, *vectors: Any, eps: float) -> Any:
    form = _by_channel("nn.batch_norm_by", x, [*vectors])
    if not (form and form.is_on(x)):
        return None
    inputs, dtype = [x.reshape(form.shape), *form.weights(x, *vectors[:2])], working_dtype(x.dtype)
    statistics = [
        filled(x.device, form.weight_shape, dtype.type(0))
        if each is None
        else array_of(each.reshape(-1), x.device, dtype)
        for each in vectors[2:]
    ]
    found = launched(form.kernel, inputs, [Spec(form.shape, x.dtype)], *statistics, eps=eps)
    return None if found is None else reshaped(found, x.shape)


@layer("nn.normalization_pullback")
def _normalization_pullback(
    specs: list[Any], g: ndarray, x: ndarray, weight: Any, bias: Any, norm: Any
) -> Any:
    if g.shape != x.shape or not (form := _form_of(x, weight, bias, norm, "_pullback")):
        return None
    inputs = [g.reshape(form.shape), x.reshape(form.shape), *form.weights(x, weight)]
    of_weight, centres = Spec(form.weight_shape, inputs[2].dtype), norm[3]
    outs = [Spec(form.shape, x.dtype), *[of_weight] * (1 + centres)]
    found = form.launched(inputs, outs, learns=any(specs[1:]))
    return found and tuple(
        spec and array_of(reshaped(found[k], spec.shape), x.device, spec.dtype)
        for k, spec in enumerate(specs)
    )
