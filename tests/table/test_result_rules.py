"""Each primitive's rule gives the shapes and dtypes that the CPU's function does."""

import warnings

import numpy
import pytest

import arrayx as ax
from arrayx._conformance import cases
from arrayx._conformance.calls import HELPERS
from arrayx_signatures.core.rows import Family, Kind
from arrayx_signatures.core.specs import Spec, results_of

PRIMITIVES = [
    name
    for name, op in ax.ops.items()
    if op.row.kind is Kind.PRIMITIVE and op.row.family is not Family.VIEW
]


def test_every_primitive_has_a_rule():
    ops = [ax.ops[name] for name in PRIMITIVES]
    assert [op for op in ops if op.row.gives is None and type(op) is not ax.ufunc] == []
    assert [op for op in ops if op.row.gives is None and op.signature] == []


def without_values(operand):
    if isinstance(operand, list | numpy.ndarray | numpy.generic):
        return Spec(numpy.shape(operand), numpy.asarray(operand).dtype)
    return operand


# These have no sample calls: one takes only dates, and the others only move their operand.
UNSAMPLED = {"isnat", "transfer"}
UNSAMPLED |= {name for name in PRIMITIVES if ax.ops[name].row.family is Family.COLLECTIVE}


@pytest.mark.parametrize("name", [name for name in PRIMITIVES if name not in UNSAMPLED])
def test_the_rule_agrees_with_the_function(name):
    op, compared = ax.ops[name], []

    def compare(*operands, **parameters):
        result = op.reference(*operands, **parameters)
        if type(op) is not ax.ufunc or not parameters:
            parts = () if result is None else result if type(result) is tuple else (result,)
            compared.append((operands, parameters, [Spec(x.shape, x.dtype) for x in parts]))
        return result

    for case in cases.cases_of(name):
        if case.layout == "contiguous":
            arrays = {key: array.copy() for key, array in case.arrays.items()}
            try:
                with warnings.catch_warnings(action="ignore"):
                    eval(case.expression, {"f": compare, "np": numpy, **HELPERS, **arrays})
            except Exception:
                continue  # the function refuses these dtypes or values
    assert compared
    for operands, parameters, want in compared:
        specs = list(map(without_values, operands))
        assert results_of(op, *specs, **parameters) == want, specs


@pytest.mark.parametrize(
    ("name", "operands", "error"),
    [
        ("add", [Spec((2,), numpy.dtype("f8")), Spec((3,), numpy.dtype("f8"))], ValueError),
        ("matmul", [Spec((2, 3), numpy.dtype("f8"))] * 2, ValueError),
        ("invert", [Spec((2,), numpy.dtype("f8"))], TypeError),
        ("determinant", [Spec((2, 2), numpy.dtype("f2"))], TypeError),
    ],
)
def test_a_rule_refuses_what_numpy_refuses(name, operands, error):
    with pytest.raises(error):
        ax.ops[name].reference(*[numpy.ones(*spec) for spec in operands])
    with pytest.raises(error):
        results_of(ax.ops[name], *operands)
