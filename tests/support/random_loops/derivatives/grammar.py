"""The templates. A line has a weight, the feature that a program needs to use it, and the text.

{+ - *}          one of these words
{S} {V} {M}      an expression: a real scalar, a vector of length n, or an n x n matrix
{C} {Z}          a complex scalar, or a complex vector
{B} {K}          a condition, or a mask of length n
{s} {v} {m}      a variable of that sort, and so for {c} and {z}
{u} {e}          a vector or an element that can be written: a variable, or a view of one
{i} {k} {f}      an index, an index that is not negative, or a small constant
{u1}             with a digit, the same text each time in one template

A `;` starts a new line, and each `>` at its start indents it.
"""

from typing import NamedTuple


class Rule(NamedTuple):
    weight: float
    feature: str
    template: str


def _rules(table):
    rows = (line.split(maxsplit=2) for line in table.strip().splitlines())
    return [Rule(float(weight), *rest) for weight, *rest in rows]


# A program has only a few features, so that a gap in one does not hide all the others.
FEATURES = {"slices": 0.75, "matrix": 0.4, "helpers": 0.3, "exits": 0.25, "errors": 0.15}
FEATURES |= {"math": 0.3, "lists": 0.15, "state": 0.15, "complex": 0.1}
SLICE_FEATURES = {"masks": 0.35, "shapes": 0.3, "reduce": 0.5, "products": 0.35, "library": 0.15}

# What an expression is when it may grow no further.
LEAVES = {
    "S": _rules("""
        8   -        {s}
        10  -        {e}
        1.5 -        {f}
        0.5 -        ({k} + 1) / n
        1   -        W[{i}]
        5   lists    items[{-1 -1 0 -2}]
        2   lists    items[{k} % len(items)]
        2   complex  {c}.{real imag}
        2   complex  {z}[{i}].{real imag}
    """),
    "V": _rules("""
        12  -        {u}
        1   -        W
        2   complex  {z}.{real imag}
    """),
    "M": _rules("4 - {m}\n1 - {m}.T\n0.5 - {m}[::-1]"),
    "C": _rules("3 - {c}\n3 - {z}[{i}]\n1 - (0.5 - 0.25j)"),
    "Z": _rules("4 - {z}\n1 - {z}[::-1]"),
}

EXPRESSIONS = {
    "S": _rules("""
        14  -        ({S} {+ - * *} {S})
        2   -        {f} * {S}
        1   -        (-{S})
        2   -        ({S} / (1.5 + {S} ** 2))
        1   -        ({S} / {2 3})
        1.5 -        ({S}) ** {2 2 3}
        1   -        (1 + abs({S})) ** {0.5 -1 -0.5 0.3}
        0.5 -        (1.5 + np.sin({S})) ** np.cos({S})
        1.5 -        abs({S})
        2.5 -        {min max}({S}, {S})
        1   -        np.{minimum maximum}({S}, {S})
        2   -        ({S} if {B} else {S})
        3   -        np.{sin cos tanh arctan}({S})
        0.5 -        {float np.float64}({S})
        0.3 -        {S} * ({S} > {f})
        8   math     math.{sin cos tanh atan erf asinh}({S})
        3   math     math.{sqrt log log1p log2}(1 + ({S}) ** 2)
        2   math     math.exp(-math.fabs({S}))
        2   math     math.{hypot atan2}({S}, 1 + ({S}) ** 2)
        1   math     math.pow(1 + abs({S}), {0.5 -1.5})
        1   math     ({e1} - math.floor({e1}))
        4   reduce   np.{sum mean mean}({V})
        2   reduce   {u}[{:2 1: ::2}].{sum mean prod}()
        1   reduce   {u}[:{k}].sum()
        4   reduce   np.{max min}({V})
        2   reduce   {u}[{k}:].{max min}()
        1.5 reduce   np.{var std}({V})
        1   reduce   {u}[np.{argmax argmin}({V})]
        2   reduce   np.{mean max min}({M})
        3   masks    {u}[{K}].sum()
        4   products ({V}) @ ({V}) / n
        3   products np.dot({u}[:{k1}], {u}[:{k1}])
        2   products np.linalg.norm({V})
        1   products np.trace({M})
        5   library  np.{cumsum sort cumprod}({V})[{i}]
        2   library  np.{median ptp}({V})
        1   library  np.polyval(W[:3], np.tanh({S}))
        7   helpers  {call}
        4   complex  abs({C})
        4   complex  ({C}).{real imag}
    """),
    "V": _rules("""
        10  -        ({V} {+ - * *} {V})
        7   -        ({V} {+ - * *} {S})
        2   -        ({S} {- *} {V})
        1   -        (-{V})
        2   -        ({V} / (1.5 + ({V}) ** 2))
        1.5 -        ({V}) ** {2 2 3}
        1   -        (1 + np.abs({V})) ** {0.5 -1 -1.5 0.3}
        0.5 -        (1.5 + np.sin({V})) ** np.cos({S})
        5   -        np.{sin cos tanh tanh arctan}({V})
        1   -        np.{sqrt log log1p reciprocal}(1 + np.square({V}))
        1   -        np.{exp expm1 exp2}(-np.abs({V}))
        0.7 -        np.{hypot arctan2 logaddexp}({V}, 1 + ({V}) ** 2)
        1   -        np.abs({V})
        2   -        np.{minimum maximum}({V}, {V})
        1   -        np.{minimum maximum}({V}, {S})
        4   -        np.where({K}, {V}, {V})
        1   -        np.where({K}, {S}, {V})
        4   -        np.clip({V}, {-1 -0.5}, {0.5 1})
        0.5 -        np.clip({V}, -1, abs({S}))
        1   -        {u}.copy()
        0.3 -        ({V}).astype({np.float64 DTYPE})
        0.5 -        np.full(n, {S})
        10  shapes   np.roll({V}, {1 -1 2})
        4   shapes   np.roll({V}, {k})
        6   shapes   np.concatenate(({u}[{k1}:], ({V})[:{k1}]))
        4   shapes   np.{concatenate hstack}([({V})[1:], np.array([{S}])])
        4   shapes   np.{stack vstack array}([{V}, {V}]).{mean max}(axis=0)
        4   shapes   np.stack(({V}, {V}), axis=1).{ravel flatten}()[1:n + 1]
        2   shapes   np.flip({V})
        5   masks    ({V})[PICKS]
        1   masks    {u}[PICKS - {k}]
        10  reduce   np.{sum mean max min}({M}, axis={0 1 -1})
        2   reduce   np.tanh({M}).{prod var}(axis={0 1})
        8   products ({M}) @ ({V}) / n
        6   products np.dot({V}, {M}) / n
        8   products np.linalg.solve(np.tanh({M}) + 2 * n * np.eye(n), {V})
        16  library  np.{cumsum sort}({V})
        4   library  np.diff({V}, prepend=0)
        4   library  np.convolve({V}, W[:3], "same")
        4   library  np.fft.fft({V}).real / n
        4   complex  np.{abs real imag}({Z})
    """),
    "M": _rules("""
        6   -        ({M} {+ - *} {M})
        3   -        ({M} {+ - *} {S})
        4   -        ({M} {+ - *} {V})
        4   -        (({V})[:, None] {+ - *} {V})
        3   -        np.{sin tanh abs}({M})
        1   -        np.maximum({M}, {V})
        1   -        np.where({K}, {M}, {S})
        4   reduce   ({m1} - {m1}.{mean max}(axis={0 1}, keepdims=True))
        4   shapes   np.roll({M}, {1 -1}, axis={0 1})
        3   shapes   np.vstack(({m}[1:], {V}))
        1   shapes   {m}.T.ravel().reshape(n, n)
        3   masks    {m}[PICKS]
        2   masks    {m}[:, PICKS]
        5   products np.outer({V}, {V})
        5   products ({M}) @ ({M}) / n
        2   products np.linalg.inv(np.tanh({M}) + 2 * n * np.eye(n))
        3   library  np.{triu tril}({M})
    """),
    "C": _rules("""
        6   -        ({C} {+ - * *} {C})
        3   -        ({C} {+ *} {S})
        2   -        ({S} + 1j * {S})
        1   -        complex({S}, {S})
        2   -        ({C}).conjugate()
        1   -        ({C}) ** 2
        2   -        ({C} / (2j + {S}))
        1   -        np.exp(1j * {S})
        2   reduce   np.mean({Z})
        2   products np.{dot vdot}({Z}, {Z}) / n
    """),
    "Z": _rules("""
        6   -        ({Z} {+ - * *} {Z})
        3   -        ({Z} {+ *} {C})
        3   -        ({Z} {+ *} {V})
        2   -        ({V} + 1j * {V})
        2   -        np.conj({Z})
        1   -        ({Z}) ** 2
        2   -        ({Z} / (2j + {V}))
        1   -        np.{exp sin}(0.5 * {Z})
        1   -        np.where({K}, {Z}, {V})
    """),
    "B": _rules("""
        8   -        {S} {< > <= >=} {S}
        8   -        {e} {< > <= >=} {0 0 0.25 -0.5}
        3   -        {k} % 2 == {0 1}
        2   -        {k} {== > <} {1 2}
        2   -        ({B} {and or} {B})
        1   -        -0.75 < {S} < 0.75
        2   reduce   np.{any all}({K})
    """),
    "K": _rules("""
        5   -        ({V} {< > >=} {0 0.25 -0.5})
        3   -        ({V} {< > <=} {V})
        2   -        ({V} {< >} {S})
        1   -        ({K} {& |} ~{K})
    """),
}

PLACES = {
    "u": _rules("""
        12  -        {v}
        1.5 -        {v}[::-1]
        3   -        {m}[{i}]
        2   -        {m}[:, {i}]
    """),
    "e": _rules("8 - {v}[{i}]\n4 - {m}[{i}, {i}]\n0.5 - {m}[{i}][{i}]"),
    "i": _rules("""
        10  -        {k}
        3   -        {k} - 1
        1.5 -        -1 - {k}
        1.5 -        ({k} + {1 2}) % n
        1.5 -        {0 1 -1 -2}
        1   -        PICKS[{k}]
    """),
}

STATEMENTS = _rules("""
5   -        {s} = {S}
5   -        {s} {+= -=} {f} * {S}
2   -        {s1} = {f} * {s1} + {S}
1.5 -        {s} *= np.cos({S})
0.7 -        {s} /= 1 + ({S}) ** 2
0.5 -        {s} = {f}
1   -        {s1}, {s2} = {s2}, {S}
7   -        {e} = {S}
5   -        {e} {+= -=} {f} * {S}
2   -        {e} *= {S}
0.7 -        {e} /= 1 + ({S}) ** 2
0.7 -        {e} = {f}
1.5 -        {e1}, {e2} = {e2}, {e1}
1   -        {v1}[{k1}] = {v1}[{k1} - 1] * {S} + {f}
3   -        if {e1} {< >} {0 0.25 -0.25}:;>{e1} {= *= -=} {S}
1.5 -        if {e1} > {e2}:;>{e1}, {e2} = {e2} * {f}, {e1};else:;>{e2} *= {e1}
2   -        {v1}, {v2} = {v2}, {v1}
9   slices   {u}[{: : ...}] = {V}
7   slices   {v} = {V}
1   slices   {v} = {u}
0.5 slices   {v} = np.{zeros_like ones_like}({v})
7   slices   {u} {+= -=} {f} * {V}
2   slices   {u} *= {V}
1.5 slices   {u} *= {S}
1   slices   {u} /= 1 + ({V}) ** 2
1   slices   {u}[{1: :2 ::2 :}] = {S}
2   slices   {u1}[1:] {= += -= *=} {u1}[:-1]
2   slices   {u1}[:-1] {= -=} {u1}[1:] * {S}
1   slices   {v1}[:] {= *= -=} {v1}[::-1]
2   slices   {u1}[1:-1] += {f} * ({u1}[2:] - {u1}[1:-1] * {u}[:-2])
2   slices   {u}[{k1}:] {= += *=} np.sin({u}[:n - {k1}])
1   slices   {u}[:{k1}] {= -=} {S} * ({V})[:{k1}]
1   slices   view = {u}[1:];view {*= +=} {S};{s} += view[0]
0.7 slices   np.{add subtract multiply}({V}, {V}, out={u})
0.3 slices   {u}.fill({S})
1   slices   if {u1}[0] > {u1}[-1]:;>{u1}[:] = {u1}[::-1] * {S}
3   slices   {m}[{: ...}] = {M}
2   slices   {m} = {M}
3   slices   {m} {+= -= *=} {f} * {M}
1.5 slices   {m1} {*= -=} {m1}.T
2   slices   {m1}[1:, :-1] {= -=} {m1}[:-1, 1:] * {S}
1   slices   {m} *= {V}
5   masks    {u}[{K}] {= += *=} {S}
4   masks    mask = {K};{u}[mask] {= *= -=} ({V})[mask]
5   masks    {u}[PICKS] {= += *=} {V}
1.5 masks    {u}[PICKS[1:]] = {S}
1.5 masks    {u1}[[0, -1]] = {u1}[[-1, 0]]
1.5 masks    {m1}[[0, {k1}]] = {m1}[[{k1}, 0]]
1.5 masks    {m1}[{m1} > {f}] *= {S}
1.5 masks    {m}[PICKS, PICKS[::-1]] {= +=} {V}
2   library  {v}.sort()
2   library  np.add.at({v}, PICKS, {f} * {V})
10  helpers  {call}
8   helpers  {s} = {call}
18  lists    items.append({S})
4   lists    items[{-1 0}] {= *=} {S}
8   state    state.level {= += *=} {S}
6   state    state.{push push pull}({u}, {S})
8   complex  {c} = {C}
10  complex  {z}[{i}] {= += *=} {C}
8   complex  {z}[:] {= += *=} {f} * {Z}
4   complex  {z} = {Z}
3   complex  {z1}[1:] = {z1}[:-1] * {C}
""")

# What no compiler takes. Only integers are printed, as their text does not depend on rounding.
EXITS = _rules("""
4   -        LOG.append(str({k}))
2   -        {s} += len(str({k})) * {S}
2   -        {e} = sorted([{S}, {S}])[0]
2   -        {s} = dict(value={S}).get("value")
2   -        with np.errstate(all="ignore"):;>{e} *= {S}
2   -        try:;>{s} += {v}[{k} + 2] * {S};except IndexError:;>{e} = {S}
2   -        {s} = halved({S}, 2)
2   -        {e} = halved({S}, 1)
2   slices   {v} = halved({V}, 1)
2   slices   with np.errstate(all="ignore"):;>{u1}[1:] = {u1}[:-1] * {S}
""")

ERRORS = _rules("""
4   -        {s} += {v}[{k} + {1 2}] * {S}
3   -        {v}[{k} + {1 2}] = {S}
2   -        {e}, {v}[-2 - {k}] = {S}, {S}
1   -        {s} *= 2 // (2 - {k})
1   -        assert {k} < 2 or {B}
1   -        if {k} > 0 and {B}:;>raise ValueError("enough")
2   slices   {u}[{k}:][:2] += ({V})[:2]
2   masks    {u}[PICKS + {k}] = {V}
""")

# The header of a loop, whose index is {j}. It may bind an {item}.
LOOPS = _rules("""
10  -        for {j} in range({n n n 2 3}):
3   -        for {j} in range(1, n):
2   -        for {j} in range(n - 1, -1, -1):
1   -        for {j} in range(0, n, 2):
2   -        for {j} in range({k}, n):
1   -        for {j} in range({k} + 1):
2   -        for {j}, {item} in enumerate({u}):
2   -        {j} = -1;while {j} < n - 1:;>{j} += 1
2.5 -        {j} = -1;while {j} < n - 1 and ({j} < 0 or {B}):;>{j} += 1
1   -        {j} = -1;while True:;>{j} += 1;>if {j} == n:;>>break
""")

# These come before the loops, which may overwrite what their derivatives need.
BEGINNINGS = {
    "s": _rules("4 - 0.0\n1 - 0\n2 - {f}\n3 - {s}\n2 - {e} * {s}"),
    "v": _rules("""
        3   -        np.zeros(n, DTYPE)
        2   -        {v}.copy()
        2   -        {v} * {v}
        1   -        np.sin({v})
        1   -        {v}[::-1]
    """),
}

# The terms of a loss.
TERMS = {
    "s": _rules("3 - {f} * {it}\n1 - np.sin({it})"),
    "v": _rules("4 - np.sum(W * {it})\n2 - W @ np.sin({it})\n1 - {it}[-1]\n1 - {it}.sum()"),
    "m": _rules("1 - W @ {it} @ W[::-1]"),
    "c": _rules("1 - ((1 - 0.5j) * {it}).real"),
    "z": _rules("1 - np.sum((W + 0.5j) * {it}).real"),
}

DEFINITIONS = {
    "exits": """
LOG = []
def halved(value, times):
    return halved(value / 2, times - 1) if times else value
""",
    "state": """
class State:
    def __init__(self, level, field):
        self.level, self.field = level, field
    def push(self, source, rate):
        self.field += 0.25 * rate * source
    def pull(self, target, rate):
        target[0] = self.level * rate
        self.level = self.field[-1]
""",
}
