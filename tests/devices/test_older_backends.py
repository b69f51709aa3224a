"""A backend written for release 0.1.0, whose kernels compute in whatever dtype they are given."""

from unittest import mock

import ml_dtypes
import numpy
import pytest
from numpy.testing import assert_allclose

import arrayx as ax
import pretend_device
from arrayx import nn


def log_softmax(x, axis):
    shifted = x - x.max(axis, keepdims=True)
    return shifted - numpy.log(numpy.exp(shifted).sum(axis, keepdims=True))


def layer_norm(x, weight, bias, eps):
    centred = x - x.mean(-1, keepdims=True)
    return centred / numpy.sqrt((centred**2).mean(-1, keepdims=True) + eps) * weight + bias


FORMULAS = {
    "nn.softmax": lambda x, axis: numpy.exp(log_softmax(x, axis)),
    "nn.log_softmax": log_softmax,
    "nn.layer_norm": layer_norm,
    "matmul": lambda a, b: (a[..., None] * b).sum(-2),
}


class OlderBackend(pretend_device.PretendBackend):
    def devices(self):
        return ["older:0"]

    def kernel(self, device, name, dtype):
        if name in FORMULAS:
            return pretend_device.kernel(FORMULAS[name])
        return super().kernel(device, name, dtype)


@pytest.fixture
def older():
    ax.backend.register("older", OlderBackend)
    yield "older:0"
    ax.backend.register("older", mock.Mock(side_effect=ImportError("it is only for these tests")))


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: nn.softmax(x, -1),
        lambda x: nn.log_softmax(x, -1),
        lambda x: nn.layer_norm(x, 4096, x[0], x[1]),
        lambda x: nn.linear(x, x),
    ],
    ids=FORMULAS,
)
def test_its_kernels_do_not_add_up_in_bfloat16(layer, older, no_fallback):
    values = numpy.random.default_rng(0).random((2, 4096)).astype(ml_dtypes.bfloat16)
    found = layer(ax.array(values, device=older))
    assert found.dtype == values.dtype
    expected = layer(ax.array(values.astype(float), device="cpu"))
    assert_allclose(numpy.asarray(found).astype(float), expected, rtol=2**-8, atol=1e-6)
