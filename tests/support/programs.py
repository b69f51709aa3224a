"""Random array programs, to run in two libraries and compare."""

import numpy
from hypothesis import strategies as st

DTYPES = ["bool", "uint8", "int32", "int64", "float32", "float64", "complex128"]
SHAPES = [(), (0,), (1,), (4,), (3, 4), (4, 4), (4, 1), (0, 4), (2, 3, 4)]
LARGE_SHAPES = [(300, 300), (300,), (300, 1), (30_000, 3), (3,)]

KEYS = "... 0 -1 1: :-1 ::-1 ::2 None ...,None ...,0 ...,1: ...,:-1 ...,::-1 :,1:3 :0".split()
SCALARS = ["2", "-1", "0.5", "True", "np.float32(1.5)"]
OPERATORS = ["+", "-", "*", "<", "=="]
TEMPLATES = [
    "{new} = {a}[{key}]",
    "{new} = {a}.T",
    "{new} = {a}.reshape(-1)",
    "{new} = np.broadcast_to({a}, (2, *{a}.shape))",
    "{new} = {a}.copy()",
    "{new} = {a}.astype('{dtype}')",
    "{new} = {a} {operator} {b}",
    "{new} = {a}[{key}] {operator} {b}[{other_key}]",
    "{new} = {scalar} {operator} {a}",
    "{new} = np.maximum({a}, {b})",
    "{new} = np.where({a} != 0, {b}, {scalar})",
    "{new} = np.{reduction}({a}, axis={axis})",
    "{new} = np.cumsum({a}, axis={axis})",
    "{new} = np.concatenate([{a}, {b}], axis={axis})",
    "{new} = {a}[{b} != 0]",
    "{new} = {a}[np.asarray([0, -1, 0], device={a}.device)]",
    "{a}[{key}] = {scalar}",
    "{a}[{key}] = {a}[{other_key}]",
    "{a}[{key}] = {b}",
    "{a}[{key}] += {a}[{other_key}]",
    "{a}[{key}] -= {b}",
    "{a}[...] -= {a}.T",
    "{a}[{a} != 0] = {scalar}",
    "np.add({a}, {b}, out={b})",
]


@st.composite
def programs(draw, shapes, dtypes=DTYPES, templates=TEMPLATES):
    """Starting arrays, by name, and statements. Many statements are errors, on purpose."""
    rng = numpy.random.default_rng(draw(st.integers(0, 99)))
    arrays = {}
    for index in range(3):
        # Small whole numbers keep the arithmetic exact, whatever its order.
        values = rng.integers(0, 4, draw(st.sampled_from(shapes)))
        arrays[f"v{index}"] = numpy.asarray(values, draw(st.sampled_from(dtypes)))
    names, statements = list(arrays), []
    for template in draw(st.lists(st.sampled_from(templates), min_size=3, max_size=10)):
        choices = {
            "a": names,
            "b": names,
            "key": KEYS,
            "other_key": KEYS,
            "scalar": SCALARS,
            "operator": OPERATORS,
            "dtype": dtypes,
            "reduction": ["sum", "max", "any", "argmin"],
            "axis": [None, 0, -1],
        }
        used = {name: choices[name] for name in choices if f"{{{name}}}" in template}
        picks = {name: draw(st.sampled_from(options)) for name, options in used.items()}
        statements.append(template.format(new=f"v{len(names)}", **picks))
        if "{new}" in template:
            names = [*names, f"v{len(names)}"]
    return arrays, statements
