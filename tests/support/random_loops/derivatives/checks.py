"""Compares a program's derivatives under `jit` with the eager ones."""

import numpy

import arrayx as ax

from .. import outcomes


def _of_chosen(main, arguments, argnums):
    """`main` as a function of the differentiated arguments alone, and those."""

    def function(*chosen):
        given = dict(zip(argnums, chosen, strict=True))
        return main(*(given.get(k, argument) for k, argument in enumerate(arguments)))

    return function, [arguments[k] for k in argnums]


def _wrapped(arguments):
    """A NumPy array that a transform is not given cannot hold a derivative."""
    return [ax.asarray(value) if type(value) is numpy.ndarray else value for value in arguments]


def jit_of_grad(main, argnums, jit):
    return jit(ax.value_and_grad(main, argnums))


def grad_of_jit(main, argnums, jit):
    return ax.value_and_grad(jit(main), argnums)


def vjp_of_jit(main, argnums, jit):
    def pulled_twice(*arguments):
        function, chosen = _of_chosen(jit(main), _wrapped(arguments), argnums)
        value, pull = ax.vjp(function, *chosen)
        return value, [pull(numpy.asarray(value).dtype.type(weight)) for weight in (1, -0.5)]

    return pulled_twice


def jit_of_jvp(main, argnums, jit):
    def pushed(arguments, tangents):
        function, chosen = _of_chosen(main, arguments, argnums)
        return ax.jvp(function, tuple(chosen), tangents)

    def along_cosines(*arguments):
        tangents = tuple(_tangent(numpy.asarray(arguments[k]), k) for k in argnums)
        return compiled(_wrapped(arguments), tangents)

    compiled = jit(pushed)
    return along_cosines


def _tangent(value, phase):
    turns = numpy.exp(1j * (phase + numpy.arange(value.size))).reshape(value.shape)
    return (turns if value.dtype.kind == "c" else turns.real).astype(value.dtype)[()]


REVERSE = {check.__name__: check for check in (jit_of_grad, grad_of_jit, vjp_of_jit)}


def _outcome(code, check, jit):
    scope = {"__name__": code.co_filename.removesuffix(".py"), "np": ax}

    def transform(main):
        derivative = (check or REVERSE[scope["REVERSE"]])(main, scope["ARGNUMS"], jit)
        return lambda *arguments: ax.tree.map(numpy.array, derivative(*arguments))

    return outcomes.execute(code, scope, False, transform=transform)


def both_outcomes(source):
    """For each mode, the outcome under `jit` and the eager one."""
    with outcomes.loaded(source) as code:
        return {
            mode: (_outcome(code, check, ax.jit), _outcome(code, check, lambda main: main))
            for mode, check in {"reverse": None, "forward": jit_of_jvp}.items()
        }


def compare(got, want, tolerance):
    """The first difference in one line, or None."""
    # A small derivative may be what is left of large ones, and has their rounding.
    results = [value for path, value in want.values.items() if path.startswith("RESULTS")]
    sizes = [abs(value).max() for value in results if type(value) is numpy.ndarray]
    return outcomes.compare(got, want, tolerance * max([1, *sizes]), "eager")


def first_difference(pairs, tolerance):
    found = ((mode, compare(*pair, tolerance)) for mode, pair in pairs.items())
    return next((f"in {mode} mode, {text}" for mode, text in found if text), None)


def difference(source):
    """How a derivative under `jit` departs from the eager one, or None.

    `RESULTS[call]` holds the value, and then the derivatives.
    """
    return first_difference(both_outcomes(source), outcomes.tolerance_of(source))
