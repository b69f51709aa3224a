"""Random differentiable programs with views and writes, and their slopes by differences."""

import numpy
from hypothesis import strategies as st

import arrayx as ax
from checks import close, outcome
from programs import SHAPES, programs

TEMPLATES = [
    "{new} = {a}[{key}]",
    "{new} = {a}.T",
    "{new} = {a}.reshape(-1)",
    "{new} = np.broadcast_to({a}, (2, *{a}.shape))",
    "{new} = np.zeros_like({a}) + {scalar}",
    "{new} = {a}.copy()",
    "{new} = np.sin({a}) * {b}",
    "{new} = {a}[{key}] - {b}[{other_key}]",
    "{new} = np.tanh({a} @ {b}.T)",
    "{new} = np.where({a} > 0.123, {b}, {scalar})",
    "{new} = np.sum({a}, axis={axis})",
    "{new} = np.cumsum({a}, axis={axis})",
    "{new} = np.concatenate([{a}, {b}], axis={axis})",
    "{new} = {a}[[0, -1, 0]]",
    "{new} = {a}[{a} > 0.123].sum()",
    "{a}[{key}] = {scalar}",
    "{a}[{key}] = {a}[{other_key}]",
    "{a}[{key}] = np.cos({b})",
    "{a}[{key}] += {a}[{other_key}]",
    "{a}[{key}] *= np.sin({b})",
    "{a}[...] -= {a}.T",
    "{a}[[0, 0, -1]] = {b}",
    "{a}[{a} > 0.123] = {scalar}",
    "{a}[:0] = 0; np.add.at({a}, [0, 0], 1 * {b})",  # NumPy's `at` writes to read-only arrays too
    "np.multiply({a}, np.cos({b}), out={b})",
]
STEP = 1e-6


class Program:
    """The statements that NumPy accepts, as a function from three arrays to a number."""

    def __init__(self, drawn, seed):
        arrays, statements = drawn
        self.rng = numpy.random.default_rng(seed)
        self.shapes = [array.shape for array in arrays.values()]
        self.point, self.statements = self.draw(), []
        for statement in statements:
            self.statements.append(statement)
            result, warned = outcome(self.expected, self.point)
            if isinstance(result, type) or DeprecationWarning in warned:
                self.statements.pop()

    def draw(self):
        return tuple(numpy.asarray(self.rng.normal(size=shape)) for shape in self.shapes)

    def __call__(self, *arrays, np=ax):
        scope = {f"v{index}": array for index, array in enumerate(arrays)}
        # A 0-d example under vmap is a scalar, as it would be in a loop.
        scope |= {name: np.array(value) for name, value in scope.items() if np.isscalar(value)}
        for statement in self.statements:
            exec(statement, {"np": np}, scope)
            for name, value in scope.items():
                # A scalar cannot be written to, so carry on with arrays.
                if value.ndim == 0 and statement.startswith(f"{name} = "):
                    scope[name] = np.array(value)
        return sum(np.sum(np.sin(value + k)) for k, value in enumerate(scope.values()))

    def fresh(self, *arrays):
        return self(*map(ax.array, arrays))

    def expected(self, point):
        return self(*map(numpy.array, point), np=numpy)


def slope(function, point, direction):
    ahead, behind = (
        function([x + h * v for x, v in zip(point, direction, strict=True)]) for h in (STEP, -STEP)
    )
    return (ahead - behind) / (2 * STEP)


def inner(first, second):
    return sum(ax.sum(a * b) for a, b in zip(first, second, strict=True))


def near(got, want):
    close(got, want, rtol=1e-5, atol=1e-5)


drawn_programs = st.builds(Program, programs(SHAPES, ["float64"], TEMPLATES), st.integers(0, 99))
ALL = (0, 1, 2)
