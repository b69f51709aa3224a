"""The three oracles. Each gives a case's results, and then its gradients, or raises `Declined`."""

import inspect
import json
import subprocess
from pathlib import Path

import numpy

import arrayx as ax
from arrayx_signatures.table.mindspore import _annotations, _arrays, _options
from mindspore_cases._declaring import arrays_of, is_inexact, map_arrays, torch

from .records import cotangent, decoded, encoded, flattened


class Declined(Exception):
    pass


def chosen(flags):
    return [place for place, flag in enumerate(flags) if flag]


def seeded(case, results):
    """The places of the results that get a cotangent."""
    return chosen([is_inexact(x) for x in results[: case.outputs]])


def seed(place, result):
    return cotangent(place, result.shape, result.dtype.kind == "c")


def replaced(arguments, arrays):
    remaining = iter(arrays)
    return map_arrays(lambda _: next(remaining), arguments)


def record_of(result, before, after):
    pairs = enumerate(zip(before, after, strict=True))
    return {
        "results": [*map(encoded, flattened(result))],
        "is_tuple": isinstance(result, tuple | list),
        "written": {k: encoded(new) for k, (old, new) in pairs if old.tobytes() != new.tobytes()},
    }


class MindSpore:
    name = "MindSpore"

    def __init__(self, python):
        command = [python, Path(__file__).with_name("worker.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, text=True, **pipes)

    def ask(self, request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        if "error" in (answer := json.loads(self.process.stdout.readline())):
            raise Declined(answer["error"])
        return answer

    def request(self, case):
        declared = inspect.signature(case.op.row.declaration, eval_str=True).parameters
        arrays, parameters = [], []

        def sent(name, value):
            converters = _annotations.parameter_for(declared[name].annotation).converters
            if isinstance(value, numpy.ndarray):
                if _arrays.target in converters or name in case.parameters.split():
                    parameters.append(len(arrays))
                arrays.append(encoded(value))
                return {"array": len(arrays) - 1}
            if _options.dtype in converters and value is not None:
                return {"dtype": numpy.dtype(value).name}
            if isinstance(value, tuple | list):
                return {type(value).__name__: [sent(name, item) for item in value]}
            value = value.item() if isinstance(value, numpy.generic) else value
            return {"complex": [value.real, value.imag]} if type(value) is complex else value

        given = {name: sent(name, value) for name, value in case.arguments().items()}
        return {"name": case.name, "arguments": given, "arrays": arrays, "parameters": parameters}

    def results(self, case):
        return self.ask(self.request(case))

    def gradients(self, case, results):
        more = {
            "differentiated": chosen(case.differentiated(case.arguments())),
            "seeded": seeded(case, [*map(decoded, results)]),
            "results": results,
        }
        return self.ask(self.request(case) | more)["gradients"]


class PyTorch:
    name = "PyTorch"

    def tensor(self, x):
        if x.dtype.kind == "V":
            return torch.tensor(x.astype("f4")).bfloat16()
        return torch.tensor(x)

    def array(self, x):
        if x.dtype == torch.bfloat16:
            return x.float().numpy(force=True).astype(ax.bfloat16)
        return x.numpy(force=True)

    def call(self, case, tensors):
        return case.pytorch(*case.with_defaults(replaced(case.arguments(), tensors)).values())

    def results(self, case):
        tensors = [*map(self.tensor, arrays_of(case.arguments()))]
        # Read back, since the way there and back changes the bits of a bfloat16 NaN.
        before = [self.array(x).copy() for x in tensors]
        result = self.call(case, tensors)
        result = map_arrays(self.array, result, torch.Tensor)
        return record_of(result, before, map(self.array, tensors))

    def gradients(self, case, results):
        arguments = case.arguments()
        tensors = [*map(self.tensor, arrays_of(arguments))]
        leaves = [tensors[k].requires_grad_() for k in chosen(case.differentiated(arguments))]
        parts = flattened(self.call(case, [x.clone() for x in tensors]))
        results = [*map(decoded, results)]
        places = [k for k in seeded(case, results) if parts[k].requires_grad]
        seeds = [self.tensor(seed(k, results[k])).to(parts[k].dtype) for k in places]
        if not places:
            return [encoded(self.array(torch.zeros_like(x))) for x in leaves]
        found = torch.autograd.grad(
            [parts[k] for k in places], leaves, seeds, materialize_grads=True
        )
        return [encoded(self.array(x)) for x in found]


class Formula:
    name = "NumPy"
    step = 1e-6

    def call(self, case, arrays):
        return case.formula(*case.with_defaults(replaced(case.arguments(), arrays)).values())

    def results(self, case):
        before, arrays = arrays_of(case.arguments()), arrays_of(case.arguments())
        return record_of(self.call(case, arrays), before, arrays)

    def gradients(self, case, results):
        arguments, results = case.arguments(), [*map(decoded, results)]
        arrays = arrays_of(arguments)
        wide = [
            x.astype("c16" if x.dtype.kind == "c" else "f8") if is_inexact(x) else x for x in arrays
        ]

        def loss(place, index, change):
            moved = [x.copy() for x in wide]
            moved[place][index] += change
            parts = flattened(self.call(case, moved))
            terms = [numpy.vdot(seed(k, results[k]), parts[k]) for k in seeded(case, results)]
            return sum(terms).real

        def gradient(place):
            slopes = numpy.zeros_like(wide[place])
            for index in numpy.ndindex(slopes.shape):
                for unit in (1, 1j) if slopes.dtype.kind == "c" else (1,):
                    ends = [loss(place, index, sign * unit * self.step) for sign in (1, -1)]
                    slopes[index] += unit * (ends[0] - ends[1]) / (2 * self.step)
            return encoded(slopes.astype(arrays[place].dtype))

        return [*map(gradient, chosen(case.differentiated(arguments)))]
