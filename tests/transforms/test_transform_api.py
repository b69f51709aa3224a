"""The arguments, results and errors of the transforms."""

import dataclasses

import numpy
import pytest

import arrayx as ax
from arrayx.testing import check_grads
from checks import close

pytestmark = [pytest.mark.portable, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def test_argnums_aux_and_keywords(chosen_device):
    def f(a, b, *, power):
        return a * b**power, {"b": b + 1}

    (value, aux), (db, da) = ax.value_and_grad(f, (1, 0), has_aux=True)(2.0, 3.0, power=2)
    assert (value, aux, da, db) == (18, {"b": 4}, 9, 12)
    assert type(value) is type(aux["b"]) and type(da) is ax.ndarray
    assert type(value) is numpy.float64 or value.device == chosen_device != "cpu"
    assert ax.grad(f, -1, True)(2.0, 3.0, power=1)[0] == 2
    assert ax.jvp(lambda a: f(a, 3.0, power=1), (2.0,), (1.0,), has_aux=True) == (6, 3, {"b": 4})
    assert ax.grad(lambda p: p[0] * p[1], allow_int=True)((2.0, 3)) == (3, 0)
    assert ax.grad(lambda x: 1.0)(2.0) == 0
    close(ax.grad(lambda z: z**3, holomorphic=True)(1 + 1j), 6j)


def test_trees_and_registered_classes():
    @ax.tree.register_dataclass
    @dataclasses.dataclass(frozen=True)
    class Layer:
        weight: ax.ndarray
        name: str = dataclasses.field(metadata={"static": True})

    class Pair:
        def __init__(self, *items):
            self.items = items

    ax.tree.register_pytree_node(
        Pair, lambda pair: (pair.items, None), lambda _, items: Pair(*items)
    )
    tree = {"layer": Layer(ax.array([1.0, 2.0]), "first"), "pair": Pair(3.0, None)}
    gradient = ax.grad(lambda t: t["layer"].weight.sum() * t["pair"].items[0])(tree)
    assert gradient["layer"].name == "first" and gradient["layer"].weight.tolist() == [3, 3]
    assert gradient["pair"].items == (3, None)
    leaves, structure = ax.tree.flatten(ax.tree.map(ax.add, tree, gradient))
    assert leaves[1] == 6 and ax.tree.unflatten(structure, [0, 1])["pair"].items == (1, None)


@pytest.mark.parametrize("jacobian", [ax.jacrev, ax.jacfwd])
def test_jacobians_run_the_function_once(jacobian):
    rng, count = ax.random.default_rng(0), ax.zeros(1)

    def f(p):
        count[0] += 1
        scale = 2.0 + 0 * rng.random() if p["s"] > 0 else 0.0
        return {"out": scale * p["s"] * p["m"].sum(0)}, "aux"

    m = numpy.arange(6.0).reshape(2, 3)
    got, aux = jacobian(f, has_aux=True)({"m": m, "s": 1.5})
    close(got["out"]["s"], 2 * m.sum(0))
    close(got["out"]["m"], numpy.broadcast_to(3 * numpy.eye(3)[:, None], (3, 2, 3)))
    assert aux == "aux" and count == 1
    close(jacobian(ax.square, holomorphic=True)(ax.array([1j])), [[2j]])
    assert jacobian(ax.sin)(ax.zeros(0)).shape == (0, 0)


def test_hessian_of_several_arguments():
    assert ax.hessian(lambda a, b: a * b**2, (0, 1))(2.0, 3.0) == ((0, 6), (6, 4))


def test_clear_errors():
    x, endless, deep = ax.ones(2), [], 1.0
    endless += [endless, endless]
    for _ in range(5000):
        deep = [deep]
    for error, complaint, call in [
        (TypeError, r"scalar output.*\(2,\)", lambda: ax.grad(ax.sin)(x)),
        (TypeError, "scalar output", lambda: ax.grad(lambda v: (v.sum(), 1))(x)),
        (TypeError, "scalar output", lambda: ax.grad(lambda v: None)(x)),
        (TypeError, "real output", lambda: ax.grad(lambda v: 1j * v)(1.0)),
        (TypeError, "real output", lambda: ax.grad(lambda v: ax.argmax(v))(x)),
        (TypeError, "int64", lambda: ax.grad(ax.sin)(1)),
        (TypeError, "not str", lambda: ax.grad(ax.sin)("one")),
        (TypeError, "argnums", lambda: ax.grad(ax.sin, 1)(1.0)),
        (TypeError, "pair", lambda: ax.grad(ax.sin, has_aux=True)(1.0)),
        (TypeError, "function", lambda: ax.grad(x)),
        (TypeError, "tuples", lambda: ax.jvp(ax.sin, x, x)),
        (TypeError, "structure", lambda: ax.jvp(ax.sin, (x,), (x, x))),
        (TypeError, "float32", lambda: ax.jvp(ax.sin, (x,), (x.astype("f"),))),
        (ValueError, r"shape \(3,\)", lambda: ax.jvp(ax.sin, (x,), (ax.ones(3),))),
        (ValueError, r"shape \(\)", lambda: ax.vjp(ax.sin, x)[1](1.0)),
        (ValueError, "contains itself", lambda: ax.grad(ax.sum)(endless)),
        (ValueError, "too deeply", lambda: ax.vmap(ax.sum)(deep)),
    ]:
        with pytest.raises(error, match=complaint):
            call()


def test_check_grads_catches_a_wrong_derivative():
    wrong = ax.custom_jvp(lambda x: ax.sin(x))
    wrong.defjvps(lambda t, out, x: t * ax.cos(ax.stop_gradient(x)))
    check_grads(wrong, (0.5,), order=1)
    check_grads(ax.sin, (ax.ones(3, "f"),), order=2)
    for mode in ("fwd", "rev"):
        with pytest.raises(AssertionError, match="finite differences"):
            check_grads(wrong, (0.5,), order=2, modes=[mode])


def test_check_grads_holds_integers_fixed():
    check_grads(lambda x, index, n: (x[index] ** 2)[:n], (ax.ones(3), ax.array([0, 2]), 1), order=2)
    with pytest.raises(TypeError, match="floating-point"):
        check_grads(ax.sin, (1,))
