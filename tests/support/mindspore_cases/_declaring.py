"""How cases are declared, and the samples that they share.

A call is an expression in which `f` is the operator, and the other names are NumPy's arrays: those
of `SAMPLES`, and any that the declaration adds by keyword. Calls are one to a line, or have "; "
between them. They may also use `np`, `bfloat16`, and the functions here that make samples.
"""

import dataclasses
import importlib.util
import inspect
import re
from collections.abc import Callable
from unittest import mock

import ml_dtypes
import numpy

import arrayx as ax
from arrayx_signatures import lazy

# Cases name PyTorch's functions, but only storing their results calls them.
_module = lazy.Module if importlib.util.find_spec("torch") else lambda name: mock.Mock(name=name)
torch, F = _module("torch"), _module("torch.nn.functional")

CASES, JUDGED, REFUSED = [], [], []


def _stream(shape, seed):
    return numpy.random.RandomState([seed, *shape])  # no version of NumPy changes its numbers


def normal(*shape, seed=0, dtype="f4"):
    return numpy.asarray(_stream(shape, seed).normal(size=shape), dtype)


def uniform(*shape, low=0.1, high=0.9, seed=0, dtype="f4"):
    return numpy.asarray(_stream(shape, seed).uniform(low, high, shape), dtype)


def integers(low, high, *shape, seed=0, dtype="i8"):
    return numpy.asarray(_stream(shape, seed).randint(low, high, shape), dtype)


def array(values, dtype="f4"):
    return numpy.array(values, dtype)


SAMPLES = {
    "x": normal(2, 3),
    "y": normal(2, 3, seed=1),
    "v": normal(3),
    "t": normal(2, 3, 2),
    "s": normal(),
    "p": uniform(2, 3),
    "z": normal(2, 3) + 1j * normal(2, 3, seed=1),
    "ties": array([[1, 3, 3], [-2, 0, -2]]),
    "edges": array([-numpy.inf, -1, -0.0, 0, 1, numpy.inf, numpy.nan]),
    "i": array([[7, -7, 0], [3, -1, 12]], "i4"),
    "j": array([[2, 2, -3], [-3, 5, 4]], "i4"),
    "mask": array([[1, 0, 1], [0, 0, 1]], "?"),
}
_TOOLS = {"np": numpy, "bfloat16": ml_dtypes.bfloat16}
_TOOLS |= {each.__name__: each for each in (normal, uniform, integers, array)}


@dataclasses.dataclass
class Case:
    name: str
    expression: str
    family: str
    samples: dict
    pytorch: Callable | None = None
    formula: Callable | None = None
    fault: str = ""
    differentiate: bool = True
    constant: str = ""
    outputs: int | None = None
    parameters: str = ""
    compared: Callable | None = None
    tolerance: float | None = None
    judge: Callable | None = None
    by: str = ""
    argument: str = ""

    @property
    def label(self):
        return self.name + self.expression.removeprefix("f")

    @property
    def op(self):
        return getattr(ax.mindspore, self.name)

    def arguments(self):
        """Those that the call gives, by name, with new copies of the arrays."""
        scope = {"f": inspect.signature(self.op).bind, **_TOOLS, **SAMPLES, **self.samples}
        return map_arrays(numpy.array, dict(eval(self.expression, scope).arguments))

    def with_defaults(self, arguments):
        declared = inspect.signature(self.op).parameters
        return {name: arguments.get(name, each.default) for name, each in declared.items()}

    def differentiated(self, arguments):
        """For each array among the arguments, whether its gradient is compared."""
        return [
            self.differentiate and is_inexact(x) and name not in self.constant.split()
            for name, value in arguments.items()
            for x in arrays_of(value)
        ]


def is_inexact(x):
    return x.dtype.kind in "fcV"


def map_arrays(function, value, kind=numpy.ndarray):
    if isinstance(value, dict):
        return {name: map_arrays(function, item, kind) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(map_arrays(function, item, kind) for item in value)
    return function(value) if isinstance(value, kind) else value


def arrays_of(value, kind=numpy.ndarray):
    found = []
    map_arrays(found.append, value, kind)
    return found


def _declared(operators, calls, options):
    family = inspect.currentframe().f_back.f_back.f_globals["__name__"].rpartition(".")[2]
    fields = {field.name for field in dataclasses.fields(Case)}
    known = {name: options.pop(name) for name in fields & options.keys()}
    expressions = filter(None, map(str.strip, re.split("; |\n", calls)))
    return [
        Case(name, expression, family, options, **known)
        for expression in expressions
        for name in operators.split()
    ]


def cases(operators, calls, /, **options):
    """Calls whose values, dtypes, writes and gradients are compared with an oracle's.

    The oracle is MindSpore wherever it runs the call on a CPU. The options, besides samples:

    pytorch        The oracle elsewhere: a function of all the arguments in order, as tensors.
    formula        Or such a function of NumPy's arrays. Central differences give its gradients.
    fault          What MindSpore gets plainly wrong here, for the manual. The other oracle is used.
                   It starts "It", "On a CPU it" or, if it cannot be run, "By its source, it".
    differentiate  False to compare no gradients.
    constant       The names of floating parameters whose gradients are not compared.
    outputs        How many of the first results get a cotangent, if not all the floating ones.
    parameters     The names of arguments that MindSpore needs as `Parameter`s, besides `Target`s.
    compared       A function of the results that gives what is determined of them.
    tolerance      Relative to the largest element, if the dtype's usual one is too tight.
    """
    CASES.extend(_declared(operators, calls, options))


def judged(operators, calls, judge, /, *, by, **samples):
    """Calls whose results no oracle can predict, such as draws. `by` says how they are judged.

    `judge(result, **arguments)` asserts what must hold. It gets all the arguments, after the call.
    """
    JUDGED.extend(_declared(operators, calls, {"judge": judge, "by": by, **samples}))


def refuses(operators, argument, calls, /, **samples):
    """Calls that must raise an error that names the operator and `argument`, and write nothing."""
    REFUSED.extend(_declared(operators, calls, {"argument": argument, **samples}))
