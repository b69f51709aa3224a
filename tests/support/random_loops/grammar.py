"""The templates of expressions and simple statements.

A line has a weight, the kinds that it can give (with `~` if it rounds), the feature that a program
needs to use it, and the template. The holes are:

{+ - *}    one of these words
{f}        a scalar of a kind: b, i, f or c; k is the one asked for, l at most that, r a real one
{f!}       the same, but never rounded, since what follows is discontinuous
{f:n,2}    an array; s is the shape asked for, B broadcasts to it, and L is a length drawn once
{index}    anything else is in `expressions.HOLES`, or is given by the statement
"""

from typing import NamedTuple


class Rule(NamedTuple):
    weight: float
    kinds: str
    feature: str
    template: str


def _rules(table):
    rows = (line.split(maxsplit=3) for line in table.strip().splitlines())
    return [Rule(float(weight), *rest) for weight, *rest in rows]


SCALARS = _rules("""
14  ifc   -        {k} {+ - * + -} {l}
5   ifc   -        {l} {+ - *} {k}
1.5 ifc   -        {- - +}{k}
3   if    -        {k!} {// %} {divisor}
1   if    -        {i} {// %} {divisor} + {k}
1.5 fc    -        {k} / {2 4 (-2) 0.5}
3   fc~   -        {l} / {divisor}
1   c~    -        {k} / ({c} + 0.125j)
1.5 ifc   -        {k} ** {2 2 3 0 1}
1   i     -        {i} ** {count}
0.5 f~    -        {divisor} ** {-1 -2}
0.5 f~    -        abs({f!}) ** {0.5 1.5 2.0}
1.5 if    -        abs({k})
1.5 if    -        {min max}({k!}, {l!})
0.3 if    -        {min max}({k!}, {l!}, {k!})
2   bifc  -        {k} if {b} else {l}
1   if    -        {k!} {and or} {l!}
1   i     -        int({r!})
0.7 i     -        round({r!})
0.3 if    -        divmod({k!}, {divisor})[{0 1}]
1   f     -        float({r})
5   i     bits     {i} {& | ^} {l}
4   i     bits     {i} {<< >>} {count}
1   i     bits     ~{i}
1   b     bits     {b} {& | ^} {b}
2   ifc   scalars  {dtype}({k})
1   fc    scalars  {dtype}({l})
12  b     -        {r!} {< <= > >= == !=} {r!}
3   b     -        {i} % {2 3} == {0 1}
2   b     -        {r!} {< <=} {r!} {< <= !=} {r!}
3   b     -        {b} {and or} {b}
1.5 b     -        not {l!}
0.5 b     -        {bool not}({r!})
0.5 b     -        {c!} {== !=} {r!}
2   c     -        complex({r}, {r})
1   c     -        {c}.conjugate()
2   f     -        {c}.{real imag}
1   f~    -        abs({c})
4   f~    math     math.{sin cos tanh atan erf}({r})
2   f~    math     math.{sqrt log1p}(abs({r!}))
1   f~    math     math.{sqrt log exp acos}({r!})
1   f~    math     math.exp(-abs({r}))
1   f~    math     math.hypot({r}, {r})
0.5 f~    math     math.{pi e} * {r}
1   f     math     math.fabs({r})
0.5 f     math     math.fmod({r!}, {divisor})
2   i     math     math.{floor ceil trunc}({r!})
0.5 i     math     math.gcd({i}, {i})
1   b     math     math.{isnan isinf isfinite}({f!})
2   fc~   math     np.{sin cos tanh exp}({k})
1   f~    math     np.{sqrt log1p}(np.abs({f!}))
1   if    math     np.{minimum maximum}({k}, {l})
1   if    math     np.{sign floor abs square}({k!})
5   f     draws    rng.{random standard_normal normal uniform exponential}()
2   f     draws    rng.{uniform normal}({-1 0.5}, {2 1.5})
5   i     draws    rng.integers({0 -3 1}, {2 7 1000 2**40})
5   b     draws    rng.random() < 0.5
4   f     legacy   old.{rand randn random random_sample normal}()
2   f     legacy   old.{uniform normal}({-1 0.5}, {2 1.5})
5   i     legacy   old.randint({0 -3 1}, {2 7 1000})
4   b     legacy   old.rand() < 0.5
12  bifc  helpers  {call}
1   i     slices   len({r:L})
0.5 i     slices   {r:L}.{size ndim shape[0]}
4   ifc   reduce   np.sum({k:L})
2   ifc   reduce   {k:L,n}.sum()
0.7 ifc   reduce   np.prod({k:L})
3   if    reduce   {k:n}.{max min}()
1   if    reduce   np.{max min}({k:L})
1   fc~   reduce   np.mean({k:n})
0.5 f~    reduce   np.{var std}({r!:n})
1.5 i     reduce   np.{argmax argmin}({r!:n})
1.5 i     reduce   np.{sum count_nonzero}({b:L})
4   b     reduce   np.{any all}({b:L})
2   ifc   masks    {k:n}[{b:n}].sum()
4   ifc   products {k:L} @ {l:L}
2   ifc   products np.{dot dot vdot}({k:L}, {l:L})
2   f~    products np.linalg.norm({f:L})
0.7 ifc   products np.trace({k:n,n})
0.5 f~    products np.linalg.det({regular})
2   f~    rows     np.{median ptp}({f:n})
1   i     rows     np.searchsorted(np.sort({r!:n}), {r!})
""")

ARRAYS = _rules("""
14  ifc   -        {k:s} {+ - *} {l:B}
4   ifc   -        {l:B} {+ - *} {k:s}
1   ifc   -        -{k:s}
1.5 if    -        {k!:s} {// %} {divisor}
0.7 if    -        {k!:s} {// %} {l!:B}
1   fc    -        {k:s} / {2 4}
1.5 fc~   -        {k:s} / {divisor}
1   f~    -        {r:s} / {r!:B}
1.5 ifc   -        {k:s} ** {2 2 3}
1.5 if    -        np.{abs square negative}({k:s})
1   if    -        np.{sign floor ceil rint trunc}({k!:s})
2   if    -        np.{minimum maximum}({k:s}, {l:B})
2   bifc  -        np.where({b:s}, {k:B}, {l:B})
1   if    -        np.clip({k:s}, {0 1 -1}, {2 3 5})
12  b     -        {r!:s} {< <= > >= == !=} {r!:B}
3   b     -        {b:s} {& | ^} {b:B}
1   b     -        ~{b:s}
1   b     -        np.logical_{and or xor}({b:s}, {r!:B})
0.5 b     -        np.{isnan isfinite}({f!:s})
1   c     -        np.conj({c:s})
2   f     -        {c:s}.{real imag} * 1
1   f~    -        np.abs({c:s})
4   i     bits     {i:s} {& | ^} {l:B}
3   i     bits     {i:s} {<< >>} {count}
1   i     bits     ~{i:s}
4   fc~   math     np.{sin cos tanh exp}({k:s})
2   f~    math     np.{sqrt log1p}(np.abs({f!:s}))
1   f~    math     np.{log sqrt expm1 arctan}({f!:s})
0.5 f~    math     np.hypot({f:s}, {r:B})
2   bifc  create   np.{zeros ones}({shape}, {dtype})
1   f     create   np.{zeros ones}({shape})
1.5 bifc  create   np.full({shape}, {k})
1.5 bifc  create   np.{zeros ones}_like({k:s})
0.5 ifc   create   np.full_like({k:s}, {0 2 7})
2   bifc  create   {k:s}.copy()
1   bifc  create   np.{copy array}({k:s})
2   bifc  create   {l:s}.astype({dtype})
1   i     create   np.clip({f!:s}, 0, 100).astype({dtype})
1.5 bifc  shapes   np.roll({k:s}, {1 -1 2})
0.7 bifc  shapes   np.flip({k:s})
1   bifc  shapes   {k:s}.ravel().reshape({shape})
2   ifc   rows     np.{cumsum cumprod}({k:s}, axis={0 -1})
2   if    rows     np.sort({k!:s})
0.7 i     rows     np.argsort({r!:s}, kind="stable")
3   c~    rows     np.fft.{fft ifft}({l:s})
3   f~    rows     np.fft.fft({f:s}).real
4   ifc   helpers  {call}
""")

VECTORS = _rules("""
2   i     create   np.arange({P})
1   ifc   create   np.arange({P}, dtype={dtype})
0.7 f~    create   np.linspace(0, {f}, {P})
3   ifc   reduce   {k:P,L}.sum(axis={1 -1})
2   ifc   reduce   np.sum({k:L,P}, axis=0)
2   if    reduce   np.{max min}({k:n,P}, axis=0)
1   fc~   reduce   {k:P,n}.mean(axis=1)
2   b     reduce   {b:P,L}.{any all}(axis=1)
4   ifc   products {k:P,L} @ {l:L}
2   ifc   products np.dot({l:L}, {k:L,P})
4   bifc  masks    {k:n}[{i!:P} % n]
2   bifc  masks    {k:n}[np.arange({P}) - 1]
3   bifc  shapes   np.concatenate(({k:P}[1:], {l:P}[:1]))
1   bifc  shapes   np.{concatenate hstack}([{k:P}, {l:L}])[:{P}]
1   bifc  shapes   {k:2,P}.{ravel flatten}()[::2]
1   bifc  shapes   {k:P,2}.reshape(-1)[{P}:]
1   ifc   rows     np.diff({k:P}, prepend=0)
""")

MATRICES = _rules("""
4   ifc   -        {k:P}[:, None] {+ - *} {l:Q}
2   bifc  -        {k:Q,P}.T
10  ifc   products np.outer({k:P}, {l:Q})
4   ifc   products {k:P,L} @ {l:L,Q}
2   f     create   np.eye({P}, {Q})
2   ifc   reduce   {k:s} - np.sum({k:s}, axis={0 1}, keepdims=True)
2   bifc  shapes   np.vstack(({k:s}[1:], {l:Q}))
1   bifc  shapes   {k:Q,P}.reshape({shape})
1   bifc  shapes   np.roll({k:s}, {1 -1}, axis={0 1})
1   bifc  masks    {k:n,Q}[{i!:P} % n]
1   bifc  rows     np.{triu tril}({k:s})
""")

BY_SHAPE = {
    ("n",): _rules("12 f~ products np.linalg.solve({regular}, {f:n})"),
    ("n", "n"): _rules("""
        16 f~ products np.linalg.inv({regular})
        2 ifc create   np.eye(n, dtype={dtype})
        2 ifc create   np.diag({k:n})
    """),
    ("2",): _rules("8 bifc create np.array([{k}, {l}])"),
    ("2", "2"): _rules("8 ifc create np.array([[{k}, {l}], [{l}, {k}]])"),
    ("2", "n"): _rules("8 bifc shapes np.{stack vstack array}([{k:n}, {l:n}])"),
    ("n", "2"): _rules("8 bifc shapes np.stack(({k:n}, {l:n}), axis={1 -1})"),
}

# In a statement, the kind and shape are those of its target, {target}.
SCALAR_WRITES = _rules("""
8   bifc  -        {target} = {k}
1.5 ifc   -        {target} = {l}
12  ifc   -        {target} {+= += -= *=} {l}
3   ifc   -        {target} = {target} * {2 3 -1 31} + {k}
1   ifc   -        {target} = {target} {+ -} {k} * {l}
1   if    -        {target} = {min max}({target}, {k})
2   i     -        {target} {//= %=} {divisor}
1.5 fc~   -        {target} /= {divisor}
0.5 ifc   -        {target} **= 2
3   bi    bits     {target} {&= |= ^=} {l}
2   i     bits     {target} {<<= >>=} {count}
0.3 i     -        {target} = {r!}
""")

ARRAY_WRITES = _rules("""
8   bifc  -        {target}[{: : ...}] = {k:s}
2   bifc  -        {target}[:] = {l:B}
8   ifc   -        {target} {+= -= *=} {l:B}
3   bifc  -        {target}[:] = {sibling}
3   ifc   -        {target} {+= -= *=} {sibling}
3   ifc   -        {target}[:] = {sibling} {+ - *} {sibling} * {l}
1   i     -        {target} {//= %=} {divisor}
1   fc~   -        {target} /= {divisor}
2   bi    bits     {target} {&= |= ^=} {l:B}
1   i     bits     {target} {<<= >>=} {count}
0.7 ifc   -        np.{add subtract multiply}({sibling}, {l:B}, out={target})
0.5 bifc  create   {target}.fill({l})
5   bifc  masks    {target}[{b:s}] = {l}
3   ifc   masks    {target}[{b:s}] {+= *=} {l}
3   bifc  masks    mask = {b:s}; {target}[mask] = {k:s}[mask]
3   ifc   masks    {target}[{i!:2} % len({target})] {= +=} {l}
1   ifc   masks    {target}[[0, -1]] = {target}[[-1, 0]]
1   if    rows     {target}.sort()
1   ifc   rows     np.add.at({target}, [0, 0, -1], {l})
""")

# What no compiler takes. These print only integers, whose text does not depend on rounding.
FOREIGN = _rules("""
4   i     -        LOG.append(f"at { {i!} }")
1   i     -        LOG.append("%d" % {i!})
3   i     -        TABLE[int({i!}) % 3] = {r}
2   i     -        TABLE.update(last={r})
1   i     -        TABLE["count"] = TABLE.get("count", 0) + 1
1   i     -        LOG.append(sorted([{r!}, {r!}]))
""")
FOREIGN_VALUES = _rules("""
2   if    -        {target} += len(str({i!}))
2   ifc   -        {target} = TABLE.setdefault("{kind}", {k!})
1   ifc   -        {target} = sum(z * 2 for z in ({k}, {l}))
1   if    -        {target} = sorted([{k!}, {l!}])[0]
""")
