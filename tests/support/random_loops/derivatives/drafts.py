"""Fills in the templates, up to a whole program."""

import ast
import re
from dataclasses import dataclass, field, replace
from itertools import count
from random import Random

from ..scopes import Unavailable, retried
from ..statements import indented
from . import grammar

HOLE = re.compile(r"\{([^{}]+)\}")
CONSTANTS = ["0.5", "0.25", "0.3", "0.75", "(-0.5)", "(-0.4)"]
CAUGHT = "(IndexError, ValueError, ZeroDivisionError, AssertionError)"


@dataclass
class Scope:
    random: Random
    features: set[str]
    names: dict[str, list[str]]  # the variables of each sort, and under "k" the indices
    serial: count = field(default_factory=count)
    helpers: list[str] = field(default_factory=list)  # their lines
    loops: int = 0

    def chance(self, probability):
        return self.random.random() < probability

    def knowing(self, **more):
        return replace(self, names=self.names | {s: [*self.names[s], *more[s]] for s in more})

    def pick(self, rules, depth=1, **given):
        rules = [rule for rule in rules if rule.feature in self.features]

        def attempt():
            [rule] = self.random.choices(rules, [rule.weight for rule in rules])
            return self.fill(rule.template, depth, **given)

        return retried(attempt)

    def fill(self, template, depth=1, **given):
        def text(match):
            hole = match[1]
            if " " in hole:
                return self.random.choice(hole.split())
            if hole[-1].isdigit() and hole not in given:
                # A few tries, so that two holes of a sort mostly differ.
                drawn = [self.hole(hole[:-1], depth) for _ in range(3)]
                given[hole] = min(drawn, key=list(given.values()).count)
            return given.get(hole) or self.hole(hole, depth)

        return HOLE.sub(text, template)

    def hole(self, sort, depth):
        if sort in grammar.LEAVES and not self.chance(0.4 * depth):
            return self.pick(grammar.LEAVES[sort], 0)
        if sort in grammar.EXPRESSIONS:
            return self.pick(grammar.EXPRESSIONS[sort], depth - 1)
        if sort in grammar.PLACES:
            return self.pick(grammar.PLACES[sort])
        if sort == "call":
            return self.call()
        options = CONSTANTS if sort == "f" else self.names[sort] or ["0", "1"] * (sort == "k")
        if not options:
            raise Unavailable
        return self.random.choice(options)

    def lines(self, rules, depth=2, **given):
        lines = self.pick(rules, depth, **given).split(";")
        return [re.sub("^>+", lambda found: "    " * len(found[0]), line) for line in lines]

    def call(self):
        """Of the helper, which may write to its arguments. They may be one array."""
        if not self.helpers:
            names = {sort: [] for sort in self.names} | {"v": ["p", "q"], "s": ["h"], "k": ["k"]}
            features = self.features - {"helpers", "lists", "state", "complex"}
            inner = replace(self, names=names, features=features, loops=0)
            body = inner.loop(1) if self.chance(0.35) else inner.block(self.random.randint(1, 2))
            if self.chance(0.4):
                early = [inner.fill("if {B}:"), inner.fill("    return {S}")]
                body = early + body if self.chance(0.5) else body + early
            body = ["n = len(p)", *body, inner.fill("return {S}", 2)]
            self.helpers += ["def helper(p, q, h, k):", *indented(body)]
        return self.fill("helper({u}, {u}, {S}, {k})", 0)

    def block(self, size):
        """About `size` statements. A temporary is known to those after it."""
        scope, lines = self, []
        while size > 0:
            taken = self.random.randint(1, min(size, 2))
            if self.loops == 1 and size > 1 and self.chance(0.3):
                lines += scope.loop(taken)
            elif self.chance(0.13):
                lines += scope.branch(taken)
            elif size > 1 and self.chance(0.12):
                sort = self.random.choice("sv" if "slices" in self.features else "s")
                name, taken = f"{sort}{next(self.serial)}", 1
                lines.append(f"{name} = {scope.hole(sort.upper(), 2)}")
                scope = scope.knowing(**{sort: [name] * 3})
            else:
                lines, taken = lines + scope.statement(), 1
            size -= taken
        return lines

    def statement(self):
        lines = self.lines(grammar.STATEMENTS)
        if "exits" in self.features and self.chance(0.35):
            leaving = self.lines(grammar.EXITS, 1)
            lines += [self.fill("if {B}:"), *indented(leaving)] if self.chance(0.5) else leaving
        if "errors" in self.features and self.names["k"] and self.chance(0.25):
            lines += self.lines(grammar.ERRORS, 1)
        if self.loops and self.chance(0.13):
            jump = self.fill("{break break continue continue return}")
            jump += self.fill(" {S} + {s} * {e} + W @ {v}") * (jump == "return")
            lines += [self.fill("if {B}:"), f"    {jump}"]
        return lines

    def branch(self, size):
        lines = [self.fill("if {B}:"), *indented(self.block(size))]
        if self.chance(0.4):
            lines += ["else:" if self.chance(0.7) else self.fill("elif {B}:")]
            lines += indented(self.statement())
        return lines

    def loop(self, size):
        index, item = (f"{stem}{next(self.serial)}" for stem in ("i", "item"))
        lines = self.lines(grammar.LOOPS, 1, j=index, item=item)
        inner = self.knowing(k=[index] * (1 + self.loops), s=[item] * 2 * (item in lines[0]))
        lines += indented(replace(inner, loops=self.loops + 1).block(size))
        if self.chance(0.4 if any("break" in line for line in lines) else 0.03):
            lines += ["else:", *indented(self.statement())]
        return lines


def features_of(random):
    features = {name for name, chance in grammar.FEATURES.items() if random.random() < chance}
    if "slices" in features:
        features |= {name for name, p in grammar.SLICE_FEATURES.items() if random.random() < p}
    return features | {"-"}


def _numbers(random, size, is_round):
    """Round numbers repeat, and so make ties that are exact."""
    if is_round:
        return [random.choice([-1.0, -0.5, 0.0, 0.25, 0.75, 0.75, 1.25]) for _ in range(size)]
    return [round(random.uniform(-1.3, 1.3), 3) for _ in range(size)]


def _arguments(scope, n):
    """The text of each argument of `main`, by its name."""
    random, is_round = scope.random, scope.chance(0.3)
    module = "numpy" if scope.chance(0.15) else "np"

    def array(size, dtype="DTYPE"):
        return f"{module}.array({_numbers(random, size, is_round)}, {dtype})"

    def vector(dtype="DTYPE"):
        if scope.chance(0.1):
            return f"{array(2 * n, dtype)}[1::2]"
        return array(n, dtype) + "[::-1]" * scope.chance(0.1)

    def number():
        return random.choice(["{}", "{}", "DTYPE({})"]).format(*_numbers(random, 1, is_round))

    values = {"a": vector(), "b": vector(random.choice(["DTYPE", "DTYPE", "float"])), "x": number()}
    if "matrix" in scope.features:
        values["m"] = f"{array(n * n)}.reshape({n}, {n})" + ".T" * scope.chance(0.25)
    if "complex" in scope.features:
        values["z"] = f"{array(n)} + 1j * {array(n)}"
        values["c"] = f"complex({number()}, {number()})"
    return values


def _main(scope, parameters):
    names, random, lines = scope.names, scope.random, ["n = len(a)"]
    for sort, name in [("s", "s"), ("s", "t"), ("v", "w")]:
        if name == "s" or scope.chance(0.5):
            lines.append(f"{name} = {scope.pick(grammar.BEGINNINGS[sort])}")
            names[sort].append(name)
    if "state" in scope.features:
        lines.append(scope.fill("state = State({s}, {v} * {f})"))
        names["s"].append("state.level")
        names["v"].append("state.field")
    if "lists" in scope.features:
        lines.append(scope.fill("items = [{s}, {0.5 x}]"))
    body = scope.loop(random.randint(2, 3 if "helpers" in scope.features else 4))
    if scope.chance(0.12):
        body += scope.block(random.randint(0, 1)) + scope.loop(1)
    if "errors" in scope.features and scope.chance(0.8):
        body = ["try:", *indented(body), f"except {CAUGHT}:", scope.fill("    s = s + {e}")]
    # A variable that is left out has no cotangent.
    used = [(sort, name) for sort in grammar.TERMS for name in names[sort] if scope.chance(0.85)]
    terms = [scope.pick(grammar.TERMS[sort], it=name) for sort, name in used] or ["a[0]"]
    if "lists" in scope.features:
        terms.append(scope.fill("{sum(items) np.sin(np.array(items)).sum()}"))
    body.append(f"return {' + '.join(terms)}")
    return [f"def main({', '.join(parameters)}):", *indented(lines + body)]


def source(random, features):
    """A module that expects a global `np`. Its `run` is given `main`, or a transform of it."""
    names = {"v": ["a", "b"], "s": ["x"], "k": []}
    names |= {"m": ["m"] * ("matrix" in features)}
    names |= {name: [name] * ("complex" in features) for name in "cz"}
    scope = Scope(random, features, names)
    # The long one fills a vector register, and leaves a remainder.
    n = random.choice([3, 4, 4, 5, 5, 6] + [19] * ("matrix" not in features))
    values = _arguments(scope, n)
    main = _main(scope, values)
    chosen = [k for k in range(len(values)) if scope.chance(0.7)] or [0]
    call = f"    RESULTS.append(main({', '.join(values).upper()}))"
    lines = [
        "import math, numpy",
        f"DTYPE = np.float{32 if scope.chance(0.12) else 64}",
        f"W = np.array({_numbers(random, n, False)}, DTYPE)",
        f"PICKS = np.array({[random.randrange(-1, n) for _ in range(n)]})",
        *(f"{name.upper()} = {value}" for name, value in values.items()),
        *(text for feature, text in grammar.DEFINITIONS.items() if feature in features),
        *scope.helpers,
        *main,
        "RESULTS = []",
        "def run(main):",
        # A second call meets the compiled code with what the first one wrote.
        *[call] * (1 + scope.chance(0.1)),
        f"ARGNUMS = {tuple(chosen)}",
    ]
    return ast.unparse(ast.parse("\n".join(lines))) + "\n"
