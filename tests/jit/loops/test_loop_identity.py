"""What compiled code hands over is the object that Python would have, and it keeps none."""

import gc
import types
import weakref

import numpy
import pytest

import arrayx as ax
import arrayx as np
from loop_checks import compiles, each_call_compiles, machine_code


@compiles
def test_names_keep_their_objects():
    first, second = a, b = np.zeros(3), np.ones(3)
    for _ in range(3):
        a += 1
        a, b = b, a
        c = d = a * 2
        same, view = np.asarray(a), c[1:]
    view[0] = -1
    return a is second, b is first, c is d, same is a, view.base is c, c, c.flags.owndata


@compiles
def test_appended_arrays_are_apart_unless_they_are_the_same():
    x, kept, new, views = np.zeros(3), [], [], []
    for i in range(3):
        x += 1
        y = x * 2
        kept.append(x)
        new.append(y)
        views.append(x[i:])
        y[0] = -i  # after it was appended
    return kept, new, views, kept[0] is x, new[-1] is y, np.shares_memory(views[0], x)


@compiles
def test_an_old_value_outlives_the_next():
    x = before = older = np.arange(4.0)
    for _ in range(5):
        older, before = before[::-1], x
        x = x[::-1] + older
    return older, before, x


@compiles
def test_a_temporary_is_computed_before_its_source_changes():
    x, total = np.arange(4.0), np.zeros(4)
    for i in range(4):
        y, element = x * 2, x[i]
        x[i] = -1
        total += y + element
    return total


@compiles
def test_results_have_numpys_memory_order():
    a = np.asfortranarray(np.ones((3, 4)))
    for _ in range(2):
        b, c, d = a * 2, a.copy(), np.zeros_like(a)
    return b.strides, c.strides, d.strides


@each_call_compiles
def test_a_later_call_does_not_overwrite_a_result(jit):
    def f(x, owner):
        for _ in range(3):
            x = x * 2 + 1
            owner.tail = (x - 1)[1:]
        return x

    owners = [types.SimpleNamespace() for _ in range(5)]
    return [jit(f)(np.full(4, k / 2), x) for k, x in enumerate(owners)], [x.tail for x in owners]


@pytest.mark.parametrize("library", [numpy, ax])
def test_arrays_have_the_types_that_python_would_give_them(library, monkeypatch):
    state = types.SimpleNamespace(a=library.ones(3))

    def f():
        for _ in range(2):
            made = state.a * 2, state.a[1:], numpy.zeros(2), ax.zeros(2), numpy.sin(state.a)
            more = made[2] + made[3], numpy.sort(state.a), ax.sort(state.a)
        return list(map(type, made + more))

    monkeypatch.setenv("ARRAYX_JIT", "interpret")
    want = ax.jit(f)()
    with machine_code():
        assert ax.jit(f)() == want


def test_a_numpy_argument_is_written_and_returned_as_itself():
    def f(a):
        for i in range(3):
            a[i] = i
        return a

    a = numpy.zeros(3)
    with machine_code():
        assert ax.jit(f)(a) is a
    assert a.tolist() == [0, 1, 2]


def test_subclasses_keep_their_behaviour():
    def f(a, total=0.0):
        for i in range(3):
            total += (a * 2).sum() + i
        return total

    masked = numpy.ma.array([1.0, 2.0, 4.0], mask=[0, 1, 0])
    with machine_code(None):
        assert ax.jit(f)(ax.asarray(masked.data)) == 45
        assert ax.jit(f)(masked) == 33


class Model:
    def step(self, i):
        self.u[i] += self.f(self.rng.random())
        self.log.append(np.sort(self.u))


@pytest.mark.parametrize("steps", [3, 9], ids=["finishes", "raises"])
def test_nothing_of_the_users_is_kept_alive(steps):
    def f(model, step):
        try:
            for i in range(steps):
                step(i)
                model.last = model.u * 2
        except IndexError:
            pass

    def used():
        model, big = Model(), np.ones(5)
        model.u, model.rng, model.log = np.ones(4), np.random.default_rng(0), []
        model.f = lambda x: x * big[0]
        with machine_code(steps > 4):
            ax.jit(f)(model, model.step)
        return list(map(weakref.ref, [model, model.u, model.f, model.last, big, *model.log]))

    references = used()
    gc.collect()
    assert [x() for x in references if x() is not None] == []
