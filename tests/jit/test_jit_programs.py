"""Random programs and every row's record give NumPy's results under `jit`, in every tier."""

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arrayx as ax
from arrayx._conformance import cases, values
from arrayx._conformance.calls import calls_of
from arrayx._conformance.records import RECORDS
from arrayx._jit import execution
from arrayx._jit.expressions import is_fusable
from arrayx._jit.instructions import POSITIONS
from arrayx_signatures.core.decompositions import decomposes
from arrayx_signatures.core.devices import current_device
from arrayx_signatures.core.kernel_ir import REDUCTIONS
from checks import close, outcome
from programs import DTYPES, LARGE_SHAPES, SHAPES, TEMPLATES, programs
from row_calls import ROWS
from smooth_programs import ALL, drawn_programs, inner, near, slope

FUSING = [
    *TEMPLATES,
    "{new} = {a} - np.{reduction}({a}, axis={axis}, keepdims=True)",
    "{new} = np.sum({a} * {b}, axis={axis})",
    "{new} = np.abs({a} - {b})[{key}] * 2",
    "{new} = {a}[..., None] * {b}[..., :3]",
    "{new} = np.stack([{a}, {a} + {b}], axis=-1)",
    "{new} = {a} / np.float32(2) / ({b} - 1)",
    "{new} = ({a} * 1) @ {b}.T",
    "{a} = {a} + {b}",
    "{a} *= {b}",
    "{a}[{key}] = {a}[{other_key}] * 2 + {b}",
    "{a}[{a} > 1] = 0.5",
    "{new} = np.asarray(float(np.sum({a} > 1)))",
]
ODD_SHAPES = [(5, 3, 37), (3, 37), (5, 1, 37), (37,), (37, 3), (37, 37), (5, 3, 1), (2, 37, 5, 3)]
QUIET = {"over": "ignore", "divide": "ignore", "invalid": "ignore"}


def run(np, arrays, statements, errors):
    """The type of each statement's error, and some of the variables. The rest are left to die."""
    scope, raised = dict(arrays), []
    with np.errstate(**errors):
        for statement in statements:
            raised.append(outcome(exec, statement, {"np": np}, scope)[0])
            for name, value in scope.items():
                # A scalar cannot be written to, so carry on with arrays.
                if value.ndim == 0 and statement.startswith(f"{name} = "):
                    scope[name] = np.array(value)
    return raised, [*arrays.values(), *list(scope.values())[::-2]]


def agrees_under_jit(program, sharing="none", errors=QUIET):
    arrays, statements = program
    fused = ax.jit(run)
    for shift in (0, 1):  # the second call meets the cached plan with other data
        theirs = {name: numpy.array(numpy.roll(x, shift)) for name, x in arrays.items()}
        convert = numpy.array if sharing == "numpy" and current_device() == "cpu" else ax.array
        ours = {name: convert(x) for name, x in theirs.items()}
        for scope in (ours, theirs) if sharing != "none" else ():
            scope["v1"] = scope["v0"][::-1] if scope["v0"].ndim else scope["v0"]
        got, want = fused(ax, ours, statements, errors), run(numpy, theirs, statements, errors)
        assert got[0] == want[0]
        for mine, expected in zip(got[1], want[1], strict=True):
            assert (mine.dtype, mine.shape) == (expected.dtype, expected.shape)
            size = numpy.abs(expected[numpy.isfinite(expected)].astype(complex)).max(initial=0)
            assert numpy.allclose(numpy.asarray(mine), expected, 1e-4, 1e-5 * size, equal_nan=True)


sharings = st.sampled_from(["none", "view", "numpy"])
fewer = settings(max_examples=settings.default.max_examples // 3)


@pytest.mark.portable
@fewer
@given(
    program=programs(SHAPES, DTYPES, FUSING) | programs(ODD_SHAPES, DTYPES, FUSING), how=sharings
)
def test_random_programs(tier, program, how):
    agrees_under_jit(program, how)


@fewer
@given(program=programs(ODD_SHAPES, DTYPES, FUSING), how=sharings)
def test_random_programs_that_raise_floating_point_errors(tier, program, how):
    agrees_under_jit(program, how, {"all": "raise"})


@settings(max_examples=settings.default.max_examples // 10)
@given(
    program=programs(LARGE_SHAPES[:3], DTYPES, FUSING) | programs(LARGE_SHAPES[3:], DTYPES, FUSING),
    how=sharings,
)
def test_random_programs_on_large_arrays(tier, program, how):
    arrays, statements = program
    # Broadcasting a new axis against a large array would not fit in memory.
    kept = [s for s in statements if "@" not in s and ("None" not in s or "axis=None" in s)]
    agrees_under_jit((arrays, kept), how)


@pytest.mark.portable
@settings(max_examples=settings.default.max_examples // 10)
@given(f=drawn_programs)
@pytest.mark.slow
def test_random_programs_under_every_nesting(tier, f):
    u = f.draw()
    want = slope(f.expected, f.point, u)
    for gradient in (ax.jit(ax.grad(f.fresh, ALL)), ax.grad(ax.jit(f.fresh), ALL)):
        near(inner(gradient(*f.point), u), want)
    near(ax.jit(ax.jvp)(ax.checkpoint(f.fresh), f.point, u)[1], want)
    near(ax.jvp(ax.jit(f.fresh), f.point, u)[1], want)
    batches = [numpy.stack(pair) for pair in zip(f.point, u, strict=True)]
    for mapped in (ax.jit(ax.vmap(f.fresh)), ax.vmap(ax.jit(f.fresh))):
        near(mapped(*batches), [f.expected(f.point), f.expected(u)])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_every_row_on_deferred_operands(monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", "interpret")
    for row in RECORDS.keys() & ROWS.keys():
        for call in calls_of(row, RECORDS[row]):
            fused = ax.jit(lambda *arrays, call=call: call(*[x.copy() for x in arrays]))
            for got, want in zip(fused(*map(ax.array, call.arrays)), call.expected(), strict=True):
                assert ax.result_type(got) == numpy.result_type(want), call.label
                close(got, want)


FUSED_UFUNCS = """add subtract multiply negative maximum minimum bitwise_and bitwise_or bitwise_xor
invert divide absolute sqrt floor ceil trunc rint copysign exp expm1 log log1p sin cos tanh equal
not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not
positive conjugate fabs square reciprocal sign fmax fmin isnan isinf isfinite signbit power scale
unscale share special.erf special.expit deg2rad rad2deg heaviside hypot
special.xlogy special.xlog1py tanh_slope low_share""".split()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("row", FUSED_UFUNCS)
@pytest.mark.slow
def test_each_fused_ufunc_at_special_values(compiling, row):
    for case in cases.cases_of(row):
        if case.note == "special values" and case.dtype.char in "?bBilLfd":
            ax.jit(values.check)(row, case, "cpu")


@pytest.mark.parametrize("row", [*FUSED_UFUNCS, *REDUCTIONS, *POSITIONS, "prims.where"])
def test_each_fusable_row_runs_in_a_kernel(compiling, launches, monkeypatch, row):
    monkeypatch.setattr(execution, "_library_call", None)  # it runs what no kernel has
    op, is_whole = ax.ops[row], "bitwise" in row or row in ("invert", "reduce_prod")
    x, y = numpy.random.default_rng(0).uniform(0.5, 3, (2, 5, 4)).astype("l" if is_whole else "d")
    operands = {"power": [x, 3], "prims.where": [x > y, x, y]}.get(
        row, [x, y][: getattr(op, "nin", 1)]
    )
    options = {"axis": 1} if row in POSITIONS else {"axes": (1,)} if row in REDUCTIONS else {}
    options |= {"keepdims": False} if options else {}
    close(ax.jit(lambda *x: op(*x, **options))(*operands), op.reference(*operands, **options))
    assert launches.called


@pytest.mark.parametrize(
    ("formula", "fuses"),
    [
        (lambda x: -2 * ax.sin(x / 2) ** 2, True),
        (lambda x: x**2.25, False),
        (lambda x: ax.arctan(x), False),
        (lambda x: x if x > 0 else -x, False),
        (lambda x: x.reshape(-1), False),
    ],
)
def test_which_decompositions_fuse(formula, fuses, request):
    decomposes(request.node.name)(formula)
    double = numpy.dtype(float)
    assert is_fusable(request.node.name, [double], double) == fuses


def test_a_formula_that_cancels_is_not_fused(compiling):
    x, y = ax.full(4, 0.9999, "f4"), ax.ones(4, "f4")
    close(ax.jit(lambda x: ax.special.kl_div(x, y) * 1)(x), ax.special.kl_div(x, y), atol=0)
