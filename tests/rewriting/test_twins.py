"""A twin is reached wherever Python runs a function, and means what the original does.

`math.sin` refuses a tracked value in any other code, so a right slope shows that twins ran.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import functools
import importlib.util
import inspect
import sys
import textwrap
import threading
import traceback
import warnings
from math import sin

import cloudpickle
import numpy
import pytest

import arrayx as ax
from checks import close, differentiates


def generators(x):
    def waves():
        scale = yield sin(x)
        yield from (scale * sin(k * x) for k in (2, 3))

    source = waves()
    return next(source) + source.send(sin(x)) + sum(source)


async def wave(x):
    await asyncio.sleep(0)
    return sin(x)


async def waves(x):
    for k in (1, 2):
        yield await wave(k * x)


def coroutines(x):
    async def main():
        return sum([each async for each in waves(x)]) + sum(await asyncio.gather(wave(x)))

    return asyncio.run(main())


def make_counter():
    count = 0

    def add(x, scale=2, *, shift=0.5):
        nonlocal count
        count += sin(scale * x + shift)

    return add, lambda: count


def closures(x):
    add, read = make_counter()
    add(x)
    add(x, 3, shift=x)
    return read()


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args):
        return 2 * function(*args)

    return wrapper


@doubled
@doubled
def decorators(x):
    return sin(x)


def threads(x):
    results = []
    thread = threading.Thread(target=store_sine, args=(results, x))
    thread.start()
    thread.join()
    return results[0]


def store_sine(results, x):
    results.append(sin(x))


class Base:
    def __new__(cls, x):
        instance = super().__new__(cls)
        instance.made = sin(2 * x)
        return instance

    def __init__(self, x):
        self.__hidden = sin(x)

    def value(self):
        return sin(self.__hidden) + self.made


class Derived(Base):
    def __init__(self, x):
        super().__init__(3 * x)
        self.level = x

    def value(self):
        return super().value() * self.level * self.cached

    @property
    def level(self):
        return sin(self._level)

    @level.setter
    def level(self, x):
        self._level = sin(x)

    @functools.cached_property
    def cached(self):
        return sin(self._level)

    @classmethod
    def of(cls, x):
        return cls(cls.helper(x))

    @staticmethod
    def helper(x):
        return sin(x)

    def __call__(self, x):
        return sin(x) * self.value()


def classes(x):
    model = Derived.of(x)
    model.level += x
    return model(x) + getattr(model, "level")  # noqa: B009


class Angle:
    def __init__(self, x):
        self.x = x

    def __add__(self, other):
        return Angle(sin(self.x + other.x)) if isinstance(other, Angle) else NotImplemented

    def __rmul__(self, other):
        return Angle(sin(other * self.x))

    def __isub__(self, other):
        self.x = sin(self.x - other)
        return self

    def __neg__(self):
        return Angle(-sin(self.x))

    def __abs__(self):
        return sin(self.x)

    def __getitem__(self, key):
        return sin(key * self.x)

    def __setitem__(self, key, value):
        self.x = key * sin(value)

    def __iter__(self):
        yield sin(self.x)

    __array_ufunc__ = None


class Turn(Angle):
    def __radd__(self, other):
        return Angle(sin(7 * other.x))


def operators(x):
    a = 2 * Angle(x) + x * -Angle(x) + Turn(x)
    a -= x
    a += numpy.float64(2) * a
    a[3] = a[2]
    held = {"angle": Angle(a)}
    held["angle"].x -= x
    held["angle"] = a
    held["angle"] += a
    a = held["angle"]
    return abs(a) + sum(each for each in a)


@dataclasses.dataclass(frozen=True)
class Parameters:
    rate: float
    derived: float = dataclasses.field(init=False)

    def __post_init__(self):
        object.__setattr__(self, "derived", sin(self.rate))


def data_classes(x):
    return Parameters(rate=x).derived + dataclasses.replace(Parameters(0), rate=2 * x).derived


@functools.singledispatch
def dispatched(x):
    return sin(x)


@contextlib.contextmanager
def managed(x):
    yield sin(x)


class Text(str):
    def __mod__(self, x):
        return x * x


class Settings(dict):
    __getattr__ = dict.__getitem__
    __call__ = staticmethod(abs)


def unusual_callees(x):
    with managed(x) as y:
        return dispatched(y) + Text() % x + Settings()(x)


def statements(x):
    def annotated(y: sin(1) + 2) -> Base.value:
        return sin(y)

    match Parameters(x), 2:
        case Parameters(rate=rate), 1 | 2 if (y := sin(rate)) > 0:
            try:
                raise ExceptionGroup("", [KeyError()])
            except* KeyError:
                y *= annotated(y)
            finally:
                y += (lambda: sin(x))() - (lambda: sin(2 * x))()
    assert annotated.__annotations__ == {"y": "sin(1) + 2", "return": "Base.value"}
    return y + {k: sin(k * x) for k in (1, 2)}[2]


@pytest.mark.parametrize(
    "f",
    [
        *(generators, coroutines, closures, decorators, threads),
        *(classes, operators, data_classes, unusual_callees, statements),
    ],
)
def test_every_kind_of_function_has_a_twin(f):
    differentiates(f)


def same_under_grad(observe):
    seen = []
    ax.grad(lambda x: seen.append(observe()) or x)(1.0)
    assert seen == [observe()]
    return seen[0]


class Chain:
    def step(self, fail=False):
        warnings.warn("step", stacklevel=2)
        return self.missing if fail else self

    __add__ = __getitem__ = step
    end = property(step)


def long_lines(fail):
    # fmt: off
    return (
        Chain()
        .step()
        .end
        .step(
            fail,
        )[0]
        + len(
            [],
        )
    )
    # fmt: on


def test_warnings_and_tracebacks_have_the_same_lines():
    def observe():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            long_lines(False)
            try:
                long_lines(True)
            except AttributeError as error:
                frames = traceback.extract_tb(error.__traceback__)
        return [(w.filename, w.lineno) for w in caught], [tuple(frame) for frame in frames]

    assert len(same_under_grad(observe)[0]) == 8


@pytest.mark.filterwarnings("ignore:step")
def test_a_debugger_stops_at_the_same_lines():
    def observe():
        def trace(frame, event, arg):
            if frame.f_code.co_filename == __file__:
                stops.append((event, frame.f_code.co_name, frame.f_lineno, *sorted(frame.f_locals)))
                return trace

        stops, before = [], sys.gettrace()
        sys.settrace(trace)
        try:
            long_lines(False), classes(0.7), operators(0.7), closures(0.7)
        finally:
            sys.settrace(before)
        return stops

    assert len(same_under_grad(observe)) > 100


def test_a_function_sees_the_same_names_and_callers():
    def inner(a, b=2):
        c = abs(a) + b
        callers = [frame.function for frame in inspect.stack(0)[:2]]
        return sorted(locals()), eval("c"), dir(), globals() is vars(sys.modules[__name__]), callers

    def observe():
        return inner(1), generators.__code__, wave.__name__, sys.gettrace(), sys.getprofile()

    same_under_grad(observe)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Angle(1) + 1,
        lambda: [1] + Angle(1),  # noqa: RUF005
        lambda: Angle(1) ** Turn(1),
        lambda: Derived(),
        lambda: Derived(1).missing,
        lambda: Derived(1)[0],
        lambda: -Derived(1),
        lambda: [each for each in Derived(1)],  # noqa: C416
        lambda: DEGREES(),
        lambda: "%d" % "x",  # noqa: UP031
    ],
)
def test_errors_are_pythons(call):
    def observe():
        try:
            call()
        except (TypeError, AttributeError) as error:
            return repr(error)

    assert same_under_grad(observe)


def test_a_closure_outlives_the_transform_and_can_be_sent_to_a_worker():
    kept = []
    ax.grad(lambda x: kept.append(lambda y: sin(y) + DEGREES[0] * y) or x)(1.0)
    for closure in (kept[0], cloudpickle.loads(cloudpickle.dumps(kept[0]))):
        differentiates(closure)


DEGREES = [57.3]
MODEL = "import math\ndef smooth(x): return x * x\ndef wave(x): return math.sin(x)\n"


def load(path, text):
    path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module


@pytest.mark.parametrize(
    "now",
    [
        None,
        b"",
        b"def (",
        b"\xff\0",
        MODEL.replace("x * x", "x + x").replace("sin", "cos").encode(),
    ],
)
def test_a_function_whose_source_has_changed_runs_as_it_is(tmp_path, now):
    module = load(path := tmp_path / "model.py", MODEL)
    path.unlink() if now is None else path.write_bytes(now)
    close(ax.grad(module.smooth)(3.0), 6.0)
    with pytest.raises(TypeError, match="would drop the derivative"):
        ax.grad(module.wave)(3.0)


def test_a_reloaded_file_is_read_again(tmp_path):
    for text in (MODEL, MODEL.replace("sin(x)", "cos(2 * x)")):
        differentiates(load(tmp_path / "model.py", text).wave)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + MODEL.encode(),
        MODEL.replace("\n", "\r\n").encode(),
        MODEL.replace("\n", "\r").encode(),
        MODEL.rstrip().encode(),
        ("# coding: latin-1\n\f\n" + MODEL.replace("(x): return", "(x): 'é'; return")).encode(
            "latin-1"
        ),
    ],
)
def test_source_is_read_as_python_reads_it(tmp_path, saved):
    differentiates(load(tmp_path / "model.py", saved).wave)


def test_the_compilers_warnings_are_not_repeated(tmp_path):
    with pytest.warns((SyntaxWarning, DeprecationWarning)):
        module = load(tmp_path / "model.py", MODEL + "odd = '\\d' is 1")
    differentiates(module.wave)


def test_rewriting_can_be_turned_off(tmp_path, monkeypatch):
    monkeypatch.setenv("ARRAYX_REWRITE", "0")
    with pytest.raises(TypeError, match="would drop the derivative"):
        ax.grad(load(tmp_path / "model.py", MODEL).wave)(3.0)
