"""Keeps the programs whose outcome does not depend on rounding.

The generator never branches on a value that it knows to be rounded. But a product can outgrow its
digits, and a difference can cancel. So each draft is also run with noise on every rounded value,
and is dropped if that shows.
"""

import ast
from random import Random

import numpy

from . import modules, outcomes
from .scopes import Unavailable

STYLES = {"integers": 8, "scalars": 12, "elements": 30, "slices": 50}
TOLERANCES = {4: 2e-4, 8: 1e-10}  # by the size of the narrowest float that was rounded
MARGIN = 8
# These may be an ulp off even where NumPy's answer is a round number.
APPROXIMATE = set("sin cos tanh exp expm1 log log1p arctan hypot norm mean var std".split())
APPROXIMATE |= set("solve inv det fft ifft linspace".split())
# A draft that raises one of these is mostly ill-typed, which tests little.
DULL = (TypeError, AttributeError, NameError)


class Unsuitable(BaseException):
    """The program's own handlers must not catch this."""


class Noise:
    """Sees every computed value, and moves the rounded ones by `direction()` times 4 ulp."""

    def __init__(self, direction):
        self.direction, self.iterations = direction, 0
        self.has_rounded, self.narrowest = False, 8

    def tick(self):
        self.iterations += 1
        if self.iterations > 400:
            raise Unsuitable

    def stored(self, value):
        """NumPy misses some overlaps of vectors with unequal steps, and a copy shows that."""
        return value.copy() if self.direction and type(value) is numpy.ndarray else value

    def __call__(self, value, is_approximate=False):
        if isinstance(value, int) and value.bit_length() > 400:
            raise Unsuitable
        if not isinstance(value, float | complex | numpy.inexact | numpy.ndarray):
            return value
        array = numpy.asarray(value)
        if array.dtype.kind not in "fc" or not array.flags.writeable:
            return value
        # NumPy's own loops disagree on complex infinities.
        if array.dtype.char == "e" or (array.dtype.kind == "c" and not numpy.isfinite(array).all()):
            raise Unsuitable
        for part in (array.real, array.imag) if array.dtype.kind == "c" else (array,):
            limit = 2.0 ** (10 if part.itemsize == 4 else 24)
            is_round = (part * limit % 1 == 0) & (abs(part) < limit) & (not is_approximate)
            is_rounded = ~is_round & numpy.isfinite(part)
            if is_rounded.any():
                self.has_rounded, self.narrowest = True, min(self.narrowest, part.itemsize)
                if self.direction:
                    ulps = 4 * numpy.finfo(part.dtype).eps * self.direction(part.shape)
                    part[...] = numpy.where(is_rounded, part * (1 + ulps), part)
        return value if isinstance(value, numpy.ndarray) else type(value)(array[()])


class Instrumenter(ast.NodeTransformer):
    def noisy(self, node, is_approximate=False):
        call = ast.Call(ast.Name("_noise", ast.Load()), [node, ast.Constant(is_approximate)], [])
        return ast.copy_location(call, node)

    def visit_BinOp(self, node):
        return self.noisy(self.generic_visit(node))

    def visit_Call(self, node):
        return self.noisy(self.generic_visit(node), getattr(node.func, "attr", "") in APPROXIMATE)

    def visit_Assign(self, node):
        self.generic_visit(node)
        if isinstance(node.targets[0], ast.Subscript):
            node.value = ast.Call(ast.parse("_noise.stored").body[0].value, [node.value], [])
        return node

    def visit_AugAssign(self, node):
        text = ast.unparse(node.target)
        if any(word in text for word in ("helper", "rng.", "old.")):  # it cannot be read twice
            return self.generic_visit(node)
        again = ast.parse(f"{text} = _noise({text})").body[0]
        return [self.generic_visit(node), ast.increment_lineno(again, node.lineno - 1)]

    def visit_For(self, node):
        self.generic_visit(node).body.insert(0, ast.parse("_noise.tick()").body[0])
        return node

    visit_While = visit_For


def _tolerance(source, is_strict, should_fail, is_picky, seed):
    """How closely two right runs agree. It raises `Unsuitable` if the draft should be dropped."""
    tree = ast.fix_missing_locations(Instrumenter().visit(ast.parse(source)))
    code = compile(tree, "<draft>", "exec")

    def run(noise):
        # Casting NaN or a huge float to an integer is undefined.
        undefined = "invalid value encountered in cast"
        outcome = outcomes.execute(code, {"np": numpy, "_noise": noise}, is_strict, undefined)
        if undefined in str(outcome.error):
            raise Unsuitable
        return outcome

    want = run(quiet := Noise(None))
    if bool(want.error) != should_fail:
        raise Unsuitable
    if is_picky and is_strict and should_fail and not isinstance(want.error, RuntimeWarning):
        raise Unsuitable
    if is_picky and (quiet.iterations < 2 or isinstance(want.error, DULL)):
        raise Unsuitable
    tolerance, generator = TOLERANCES[quiet.narrowest], numpy.random.default_rng(seed)
    directions = [lambda shape: 1, lambda shape: -1]
    directions += [lambda shape: generator.uniform(-1, 1, shape)] * 2
    for direction in directions if quiet.has_rounded else directions[:1]:
        if outcomes.compare(run(Noise(direction)), want, tolerance / MARGIN):
            raise Unsuitable
    return tolerance


def program(seed):
    """The source of a module, which expects a global `np`. Its last lines say how to run it."""
    random = Random(seed)
    [style] = random.choices(list(STYLES), list(STYLES.values()))
    is_strict = style == "integers" and random.random() < 0.7
    is_plain = random.random() < 0.2
    should_fail = random.random() < (0.45 if is_strict else 0.14)
    is_picky = random.random() < 0.92
    # The features outlast a few drafts, or those that often fail would be rare.
    while True:
        features = random.getrandbits(64)
        for _ in range(12):
            draft = modules.drafted(Random(features), style, 0.2 * should_fail)
            draft.random = random
            try:
                source = modules.Module(draft, is_plain).source()
                tolerance = _tolerance(source, is_strict, should_fail, is_picky, seed)
            except (Unavailable, Unsuitable):
                continue
            settings = f"PLAIN_NUMPY = {is_plain}\nWARNINGS_RAISE = {is_strict}\n"
            return f"{source}\n{settings}TOLERANCE = {tolerance}\n"
