"""Keeps the programs whose derivatives do not depend on rounding.

A derivative jumps where a branch, a maximum or an `abs` changes its mind, even if the value does
not. So each draft runs in NumPy with noise on its rounded values, and every such choice must be
either clear, or a tie that the noise does not break.
"""

import ast
import itertools
from random import Random

import numpy

from .. import outcomes, screening
from ..scopes import Unavailable
from ..screening import Unsuitable
from . import drafts
from .checks import REVERSE

LARGEST, CLEAR, MOST_ITERATIONS = 60, 1e-4, 80
ORDERING = set("max min maximum minimum clip sort sorted argmax argmin median ptp".split())
KINKED_AT_ZERO = {"abs", "fabs", "norm", "std"}
# These round nothing, so the ties that they copy are exact.
MOVING = ORDERING | set("abs fabs where copy array full roll flip concatenate stack".split())
MOVING |= set("vstack hstack ravel flatten reshape helper halved main".split())


class Noise(screening.Noise):
    """Also keeps the sign of each difference that decides something."""

    def __init__(self, direction):
        super().__init__(direction)
        self.signs = []

    def __call__(self, value, is_approximate=False):
        is_number = isinstance(value, float | complex | numpy.inexact | numpy.ndarray)
        if is_number and not (numpy.abs(value) < LARGEST).all():
            raise Unsuitable
        return super().__call__(value, is_approximate)

    def note(self, gap):
        gap = numpy.asarray(gap, float)
        if ((gap != 0) & (abs(gap) < CLEAR)).any() or self.iterations > MOST_ITERATIONS:
            raise Unsuitable
        self.signs.append(numpy.sign(gap).tolist())

    def compared(self, *operands):
        for one, other in itertools.combinations(operands, 2):
            self.note(numpy.subtract(one, other))

    def comparison(self, function, *operands):
        self.compared(*operands)
        return function(*operands)

    def choice(self, function, *operands, **options):
        name, owner = function.__name__, getattr(function, "__self__", None)
        if name in ORDERING and len(operands) > 1:
            self.compared(*operands)
        elif name in ORDERING:
            values = numpy.ravel(operands[0] if operands else owner)
            self.compared(values[:, None], values)
        elif name == "floor":
            self.compared(operands[0], round(operands[0]))
        else:
            self.note(function(*operands, **options))
        return function(*operands, **options)


class Instrumenter(screening.Instrumenter):
    def through(self, method, node, arguments, keywords=()):
        function = ast.parse(f"_noise.{method}", mode="eval").body
        return ast.copy_location(ast.Call(function, arguments, list(keywords)), node)

    def visit_Call(self, node):
        name = getattr(node.func, "attr", None) or node.func.id
        self.generic_visit(node)
        if name in ORDERING | KINKED_AT_ZERO | {"floor"}:
            node = self.through("choice", node, [node.func, *node.args], node.keywords)
        return node if name in MOVING else self.noisy(node, name in screening.APPROXIMATE)

    def visit_Compare(self, node):
        operands = [self.visit(operand) for operand in (node.left, *node.comparators)]
        names = [ast.Name(name) for name in "abc"[: len(operands)]]
        test = ast.unparse(ast.Compare(names[0], node.ops, names[1:]))
        function = ast.parse(f"lambda a, b, c=None: {test}", mode="eval").body
        return self.through("comparison", node, [function, *operands])


def _screen(source, tolerance, may_fail, seed):
    tree = Instrumenter().visit(ast.parse(source))
    code = compile(ast.unparse(tree), "<draft>", "exec")

    def run(noise):
        return outcomes.execute(code, {"np": numpy, "_noise": noise}, False)

    want = run(quiet := Noise(None))
    if want.error and (not may_fail or isinstance(want.error, screening.DULL)):
        raise Unsuitable
    if not 2 <= quiet.iterations <= MOST_ITERATIONS:
        raise Unsuitable
    generator = numpy.random.default_rng(seed)
    # At least half of the noise's full size, since less may round away.
    directions = [lambda shape: 1] + [lambda shape: generator.choice([-1, -0.5, 0.5, 1], shape)] * 3
    for direction in directions:
        got = run(noise := Noise(direction))
        if noise.signs != quiet.signs or outcomes.compare(got, want, tolerance / screening.MARGIN):
            raise Unsuitable


def program(seed):
    """The source of a module, which expects a global `np`. Its last lines say how to check it."""
    random = Random(seed)
    # The features outlast a few drafts, or those that often fail would be rare.
    while True:
        features = drafts.features_of(random)
        for _ in range(12):
            try:
                source = drafts.source(random, features)
                tolerance = screening.TOLERANCES[4 if "float32" in source else 8]
                _screen(source, tolerance, "errors" in features, seed)
            except (Unavailable, Unsuitable):
                continue
            reverse = list(REVERSE)[seed % len(REVERSE)]
            return f"{source}REVERSE = {reverse!r}\nTOLERANCE = {tolerance}\n"
