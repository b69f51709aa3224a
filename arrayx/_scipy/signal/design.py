"""The classical recursive filters, as functions of their cutoffs."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy
import scipy.optimize
import scipy.signal

import arrayx as ax
from arrayx_grad.implicit import with_slopes
from arrayx_grad.scipy_rules.constants import is_differentiated, plain

from ..twins import NoRule, twin


def _moved(zeros: Any, poles: Any, gain: Any, edges: Any, inverts: bool) -> tuple[Any, Any, Any]:
    """The analog filter with these edges, from a low-pass one whose cutoff is 1."""
    excess = len(poles) - len(zeros)
    width = edges[0] if len(edges) == 1 else edges[1] - edges[0]
    if inverts:
        gain = gain * (ax.prod(-zeros) / ax.prod(-poles)).real
        zeros, poles = ax.pad(width / zeros, (0, excess)), width / poles
    else:
        zeros, poles, gain = width * zeros, width * poles, gain * width**excess
    if len(edges) == 1:
        return zeros, poles, gain

    def split(roots: Any) -> Any:
        spread = ax.sqrt(roots * roots / 4 - edges.prod())
        return ax.concatenate([roots / 2 + spread, roots / 2 - spread])

    return ax.pad(split(zeros), (0, len(poles) - len(zeros))), split(poles), gain


def _ordered_as(roots: Any, wanted: Any) -> Any:
    """SciPy's order decides which roots share a section. It fills a short one with zeros."""
    roots = ax.pad(roots, (0, len(wanted) - len(roots)))
    return roots[scipy.optimize.linear_sum_assignment(abs(wanted[:, None] - plain(roots)))[1]]


def _polynomial(roots: Any) -> Any:
    coefficients = ax.ones(1, complex)
    for root in roots:
        coefficients = ax.pad(coefficients, (0, 1)) - root * ax.pad(coefficients, (1, 0))
    return coefficients.real


def _design(
    name: str, N: int, Wn: Any, btype: str, analog: bool, output: str, **options: Any
) -> Any:
    if is_differentiated((N, options)):
        raise NoRule("a derivative by anything but Wn")
    design = functools.partial(getattr(scipy.signal, name), plain(N), **plain(options))
    value = design(Wn=plain(Wn), btype=btype, analog=analog, output=output)
    zeros, poles, gain = design(Wn=1, btype="lowpass", analog=True, output="zpk", fs=None)
    edges = ax.ravel(Wn) if analog else ax.tan(math.pi * ax.ravel(Wn) / options.get("fs", 2))
    inverts = btype.lower() in ("h", "hp", "high", "highpass", "bs", "bands", "stop", "bandstop")
    zeros, poles, gain = _moved(zeros + 0j, poles + 0j, gain, edges, inverts)
    if not analog:  # the bilinear transform
        gain = gain * (ax.prod(1 - zeros) / ax.prod(1 - poles)).real
        zeros = ax.concatenate([(1 + zeros) / (1 - zeros), -ax.ones(len(poles) - len(zeros))])
        poles = (1 + poles) / (1 - poles)
    if output.lower() == "ba":
        return tuple(map(with_slopes, value, (gain * _polynomial(zeros), _polynomial(poles))))
    if output.lower() == "zpk":
        roots = map(_ordered_as, (zeros, poles), value)
        parts = (r if ax.iscomplexobj(v) else r.real for r, v in zip(roots, value, strict=False))
        return tuple(map(with_slopes, value, (*parts, gain)))
    if analog:
        raise NoRule("analog sections")
    halves = []
    for roots, wanted in ((zeros, value[:, :3]), (poles, value[:, 3:])):
        pairs = _ordered_as(roots, numpy.concatenate([*map(numpy.roots, wanted)])).reshape(-1, 2)
        halves.append(ax.stack([*map(_polynomial, pairs)]))
    gains = ax.where(numpy.arange(len(value))[:, None] == 0, gain, 1)
    return with_slopes(value, ax.hstack([gains * halves[0], halves[1]]))


for _name in ("butter", "bessel", "cheby1", "cheby2", "ellip", "iirfilter"):
    _limits = "By `Wn` only. Analog sections are refused."
    twin(f"signal.{_name}", limits=_limits)(functools.partial(_design, _name))
