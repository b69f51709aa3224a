"""What PyTorch and SciPy give for the records of the rows that NumPy lacks.

The results are stored, so that the tests need no PyTorch. Run this file to store them again.
"""

import json
import warnings

import numpy
import scipy.fft
import scipy.linalg

import arrayx as ax
from arrayx._conformance.calls import HELPERS
from folders import TESTS
from row_calls import CALLS, ROWS

STORED = TESTS / "table" / "expected_values.json"
OWN_ROWS = [name for name, op in ROWS.items() if op.row.public and op.reference is None]


def adapters():
    """The oracles that do not take arrayx's arguments as they are."""
    import torch

    F, tensor = torch.nn.functional, torch.tensor

    def with_indices(function, place):
        return lambda *args: function(*args[:place], tensor(args[place]), *args[place + 1 :])

    def add_layer_norm(x, residual, weight, bias):
        total = x + residual
        inverse = (total.var(-1, False, True) + 1e-5).rsqrt()
        return F.layer_norm(total, weight.shape, weight, bias), total.mean(-1, True), inverse, total

    def feed_forward(x, first, second, bias, activation):
        gate, value = (x @ first + bias).chunk(2, -1)
        return F.silu(gate) * value @ second

    def backward_elemt(g, x, mean, inverse, weight, sum_dy, sum_dy_xmu, count):
        return (
            g - sum_dy / sum(count) - (x - mean) * inverse**2 * sum_dy_xmu / sum(count)
        ) * inverse

    return {
        "nn.add_layer_norm": add_layer_norm,
        "nn.batch_norm_backward_elemt": backward_elemt,
        "nn.feed_forward": feed_forward,
        "nn.layer_norm": lambda x, length, *rest: F.layer_norm(x, [length], *rest),
        "nn.ctc_loss": lambda x, *rest: F.ctc_loss(x, *map(tensor, rest)),
        "nn.cosine_embedding_loss": with_indices(F.cosine_embedding_loss, 2),
        "nn.multi_margin_loss": with_indices(F.multi_margin_loss, 1),
        "nn.multilabel_soft_margin_loss": lambda x, y: F.multilabel_soft_margin_loss(x, y.double()),
        **{f"nn.max_unpool{n}d": with_indices(getattr(F, f"max_unpool{n}d"), 1) for n in (1, 2, 3)},
        "median_with_indices": lambda x, keepdims: x.median(-1, keepdims),
        "scatter_reduce": lambda x, axis, index, *rest, **options: x.scatter_reduce(
            axis, index % x.shape[axis], *rest, **options
        ),
        "index_add": lambda x, axis, index, *rest, **options: x.index_add(
            axis, index % x.shape[axis], *rest, **options
        ),
    }


def oracle_for(row):
    """A function of NumPy's arrays, or None."""
    import torch

    module, _, name = row.rpartition(".")
    if found := getattr({"fft": scipy.fft, "linalg": scipy.linalg}.get(module), name, None):
        return found
    home = {"nn": torch.nn.functional, "": torch, "linalg": torch}.get(module)
    if (function := adapters().get(row) or getattr(home, name, None)) is None:
        return None

    def as_tensor(x):
        return torch.tensor(x.copy()) if isinstance(x, numpy.ndarray | numpy.generic) else x

    def run(*args, **kwargs):
        result = function(*map(as_tensor, args), **{k: as_tensor(x) for k, x in kwargs.items()})
        return [x.numpy() for x in result] if isinstance(result, tuple) else result.numpy()

    return run


def as_lists(results):
    """Real and imaginary parts, to ten digits."""
    parts = [x for result in results for x in (numpy.real(result), numpy.imag(result))]
    rounded = numpy.vectorize(lambda x: float(f"{x:.10g}"), otypes=[float])
    return [rounded(x).tolist() if k % 2 == 0 or x.any() else 0 for k, x in enumerate(parts)]


def computed():
    """The results of each call that an oracle accepts, by the call's label."""
    found = {}
    for call in CALLS:
        if call.row in OWN_ROWS and (oracle := oracle_for(call.row)):
            samples = dict(zip(call.names, map(numpy.array, call.arrays), strict=True))
            scope = {"f": oracle, "np": numpy, **HELPERS, **call.constants, **samples}
            try:
                with warnings.catch_warnings(action="ignore"):
                    found[call.label] = as_lists(ax.tree.leaves(eval(call.expression, scope)))
            except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
                continue  # the call uses something that only arrayx has
    return found


if __name__ == "__main__":
    lines = [f"{json.dumps(label)}: {json.dumps(x)}" for label, x in sorted(computed().items())]
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
