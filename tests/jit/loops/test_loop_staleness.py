"""Whatever changes between calls, compiled code sees it."""

import math
import types
from unittest import mock

import arrayx as ax
import arrayx as np
from arrayx._jit.loops.reports import counts
from loop_checks import agrees, each_call_compiles, is_right, machine_code

RATE = 2


def helper(x):
    return x + 1


@each_call_compiles
def test_globals(jit):
    def f():
        total = 0
        for i in range(4):
            total += RATE * i
        return total

    out = []
    for rate in (2, 3, 0.5, np.arange(2.0)):
        with mock.patch.dict(globals(), RATE=rate):
            out.append(jit(f)())
    return out


@each_call_compiles
def test_closures_that_share_their_code(jit):
    def make(rate):
        def f(total):
            for _ in range(4):
                total += rate
            return total

        return f

    return [jit(make(rate))(0) for rate in (0.5, 1.5, True)]


@each_call_compiles
def test_attributes_of_instances_and_classes(jit):
    class Base:
        dt = 0.5

    class Model(Base):
        pass

    def f(model, t=0.0):
        for _ in range(4):
            t += model.dt
        return t

    model = Model()
    out = [jit(f)(model)]
    for owner, dt in (Base, 1.5), (Model, 2.5), (model, 3.5), (Base, property(lambda _: 4.5)):
        owner.dt = dt
        out.append(jit(f)(model))
    del Model.dt
    return out, jit(f)(model)


@each_call_compiles
def test_methods_that_are_replaced_or_shadowed(jit):
    class Model:
        def rate(self):
            return 1.0

    def f(model, t=0.0):
        for _ in range(4):
            t += model.rate()
        return t

    model = Model()
    out = [jit(f)(model)]
    Model.rate = lambda self: 2.0
    out.append(jit(f)(model))
    model.rate = lambda: 3.0
    return out, jit(f)(model)


@each_call_compiles
def test_helpers_their_code_and_their_defaults(jit):
    def f(x=0.0):
        for _ in range(4):
            x = helper(x)
        return x

    def other(x, by=2.0):
        return x + by

    out = [jit(f)()]
    with mock.patch.dict(globals(), helper=other):
        out.append(jit(f)())
        other.__defaults__ = (3.0,)
        out.append(jit(f)())
        other.__code__ = (lambda x, by: x - by).__code__
        return out, jit(f)()


@each_call_compiles
def test_patched_math_and_shadowed_builtins(jit):
    def f(x=0.5):
        for _ in range(4):
            x = abs(math.sin(x) - 1)
        return x

    out = [jit(f)()]
    with mock.patch.object(math, "sin", math.cos):
        out.append(jit(f)())
    with mock.patch.dict(globals(), abs=lambda x: 2 * x):
        return out, jit(f)()


@each_call_compiles
def test_the_items_of_lists_and_dictionaries(jit):
    def f(weights, options, total=0):
        for i in range(len(weights)):
            total += weights[i] * options["by"]
        return total

    weights, options = [1, 2, 3], {"by": 2}
    out = [jit(f)(weights, options)]
    weights[1:], options["by"] = [0.5, 4, 5], 3
    return out, jit(f)(weights, options)


@each_call_compiles
def test_a_generator_that_is_reseeded_or_replaced(jit):
    def f(rng, total=0.0):
        for _ in range(4):
            total += rng.random()
        return total

    rng = np.random.default_rng(0)
    state, out = rng.bit_generator.state, [jit(f)(rng)]
    rng.bit_generator.state = state
    return out, jit(f)(rng), jit(f)(np.random.Generator(np.random.Philox(1)))


@each_call_compiles
def test_shapes_strides_and_dtypes(jit):
    def f(a):
        for i in range(1, len(a)):
            a[i] += a[i - 1]

    out = []
    for change in (lambda a: a, lambda a: a.T, lambda a: a[::-2, 1:], lambda a: a.view(np.uint64)):
        out.append(np.arange(16).reshape(4, 4))
        jit(f)(change(out[-1]))
    return out


@each_call_compiles
def test_arguments_that_come_to_overlap(jit):
    def f(a, b):
        for i in range(len(a)):
            a[i] += 2 * b[i]

    x, y = np.arange(41.0), np.ones(41)
    for a, b in (x[1:], y[1:]), (x[1:], x[:-1]), (y[1:], y[:0:-1]), (x[1:], y[1:]):
        jit(f)(a, b)
    return x, y


@each_call_compiles
def test_objects_that_come_to_be_the_same(jit):
    def f(p, q):
        for _ in range(3):
            p.x += 1.0
            q.x *= p.x

    p, q = types.SimpleNamespace(x=1.0), types.SimpleNamespace(x=1.0)
    jit(f)(p, q)
    jit(f)(p, p)
    return p.x, q.x


class Plain:
    pass


def test_a_dictionary_that_comes_to_hold_an_objects_attributes():
    def f(entries, owner, total=0.0):
        for _ in range(5):
            entries["x"] += 1.0
            total += owner.x
        return total

    owner = Plain()
    owner.x = 0.0
    with machine_code(None):
        assert ax.jit(f)({"x": 0.0}, owner) == 0
        assert ax.jit(f)(vars(owner), owner) == 15


def test_objects_that_come_to_share_their_dictionary():
    def f(p, q, total=0.0):
        for _ in range(5):
            p.x += 1.0
            total += q.x
        return total

    p, q = Plain(), Plain()
    p.x = q.x = 0.0
    with machine_code(None):
        assert ax.jit(f)(p, q) == 0
        p.__dict__ = q.__dict__
        assert ax.jit(f)(p, q) == 15


@is_right
def test_what_python_changes_midway():
    a, settings = np.ones(4), types.SimpleNamespace(by=1.0, a=None)
    settings.a = a
    for i in range(12):
        settings.a[i % 4] += settings.by
        if i == 5:
            settings.__init__(by=2, a=np.zeros(5, int))
    return a, settings.a


def test_an_array_that_becomes_read_only():
    def f(a):
        try:
            for i in range(3):
                a[i] += 1
        except ValueError as error:
            return str(error)

    a = np.zeros(3)
    with machine_code(None):
        assert ax.jit(f)(a) is None
        a.flags.writeable = False
        assert "read-only" in ax.jit(f)(a)
    assert a.tolist() == [1, 1, 1]


def test_varying_lengths_need_few_compilations():
    def f(a, k):
        total = 0.0
        for i in range(len(a) - k):
            total += a[i : i + k].sum()
        return total

    before = counts["compilations"]
    for n in range(2, 60):
        agrees(f, np.ones(n), n // 2)
    assert counts["compilations"] - before <= 6
