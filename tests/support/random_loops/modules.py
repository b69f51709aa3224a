"""A whole program: its data, its helpers, `main`, and `run`, which is given `main` or its twin."""

import ast
from dataclasses import replace

from . import statements
from .expressions import literal, typed_number
from .scopes import Draft, Scope, Variable, retried
from .statements import indented

INTEGERS = [f"np.{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# A program has only a few features, so that a gap in one does not hide all the others.
FEATURES = {"bits": 0.35, "scalars": 0.4, "big": 0.2, "helpers": 0.35, "lists": 0.2}
FEATURES |= {"foreign": 0.25, "globals": 0.25, "class": 0.15}
FLOAT_FEATURES = {"math": 0.35, "draws": 0.08, "legacy": 0.06, "complex": 0.2}
SLICE_FEATURES = {"reduce": 0.5, "create": 0.4, "masks": 0.3, "products": 0.3, "shapes": 0.3}
SLICE_FEATURES |= {"rows": 0.15}


def drafted(random, style, hazard):
    """`style` is "integers", "scalars", "elements" or "slices"."""
    chances = dict(FEATURES)
    if style == "integers":
        chances |= {"scalars": 1, "big": 0.8, "bits": 0.7, "foreign": 0.1}
    else:
        chances |= FLOAT_FEATURES
    if style in ("elements", "slices"):
        chances |= {"arrays": 1, "matrices": 0.55}
    if style == "slices":
        chances |= {"slices": 1, **SLICE_FEATURES}
    features = {name for name, chance in chances.items() if random.random() < chance}
    integers = [random.choice(INTEGERS + ["np.int64"] * 5) for _ in range(2)]
    dtypes = {"b": ["np.bool_"], "i": integers[: random.randint(1, 2)]}
    if style != "integers":
        dtypes["f"] = random.choice(
            [["np.float64"]] * 3 + [["np.float32", "np.float64"], ["np.float32"]]
        )
    if "complex" in features:
        dtypes["c"] = random.choice([["np.complex128"], ["np.complex64", "np.complex128"]])
    return Draft(random, features, dtypes, hazard)


class Module:
    def __init__(self, draft, is_plain):
        self.scope, self.is_plain = Scope(draft, []), is_plain
        is_empty = self.scope.has("arrays") and self.scope.chance(0.06)
        self.n = 0 if is_empty else self.scope.between(3, 6)
        self.data = []  # the lines that come before the functions
        self.bases = {}  # by name, the variable whose facts each view of it has

    def variable(self, name, shape=()):
        kind = self.scope.kind()
        return Variable(name, kind, shape, kind in "bi" or self.scope.chance(0.5))

    def new_array(self, variable, size):
        dtype = self.scope.dtype(variable.kind)
        values = [typed_number(self.scope, dtype, variable.kind) for _ in range(size)]
        return f"np.array({values}, {dtype})"

    def initial(self, variable):
        if variable.shape:
            return self.new_array(variable, self.n)
        return literal(self.scope, variable.kind)

    def array_argument(self, name):
        """The variable, and a view of some base in any layout."""
        scope, n = self.scope, self.n
        shape = ("n",)
        if scope.has("matrices") and name != "a" and scope.chance(0.7):
            shape = scope.choice([("n", "n"), ("n", "n"), ("2", "n"), ("n", "2")])
        sizes = tuple(n if size == "n" else 2 for size in shape)
        count = sizes[0] * (sizes[1] if sizes[1:] else 1)
        roomy = [base for base, (_, size) in self.bases.items() if size >= count]
        if roomy and scope.chance(0.4):
            base = scope.choice(roomy)
        else:
            base, size = name.upper(), scope.choice([count, count + 2, min(2 * count + 1, 40)])
            self.bases[base] = self.variable(""), size
            self.data.append(f"{base} = {self.new_array(*self.bases[base])}")
        facts, size = self.bases[base]
        step = scope.choice([1, 1, 2]) if size >= 2 * count else 1
        start = scope.between(0, min(2, size - step * count))
        view = base if size == count else f"{base}[{start}:{start + step * count}:{step}]"
        view += "[::-1]" * scope.chance(0.12)
        if sizes[1:]:
            view += scope.choice([f".reshape{sizes}"] * 2 + [f".reshape{sizes[::-1]}.T"])
        return replace(facts, name=name, shape=shape), view

    def arguments(self):
        """The value of each parameter of `main`. Arrays are also kept, to compare later."""
        scope, values = self.scope, {}
        for name in "abc"[: scope.choice([1, 2, 2, 3]) * scope.has("arrays")]:
            variable, view = self.array_argument(name)
            if name == "b" and scope.chance(0.1):
                variable, view = replace(scope.variables[0], name=name), "given_a"
            is_frozen = scope.chance(0.04)
            self.data.append(f"given_{name} = {view}{'[...]' * is_frozen}")
            self.data += [f"given_{name}.flags.writeable = False"] * is_frozen
            scope.variables += [variable] * 2
            values[name] = f"given_{name}"
        for name in "xy"[: scope.between(1, 2) - scope.has("arrays")]:
            scope.variables.append(self.variable(name))
            values[name] = self.initial(scope.variables[-1])
        return values

    def surroundings(self):
        """Globals, generators and the attributes of `state`."""
        scope, draft = self.scope, self.scope.draft
        shapes = [()] + [("n",)] * (scope.has("arrays") and scope.chance(0.6))
        for name, shape in zip(("LEVEL", "FIELD"), shapes * scope.has("globals"), strict=False):
            variable = replace(self.variable(name, shape), owner="global")
            value = self.initial(variable)
            # `jit` asks that a NumPy argument is not written by another name.
            if shape and not self.is_plain and scope.chance(0.3):
                variable, value = replace(scope.variables[0], name=name, owner="global"), "given_a"
            draft.shared.append(variable)
            self.data.append(f"{name} = {value}")
        if scope.has("class"):
            draft.features.add("helpers")
            draft.attributes += map(self.variable, ("dt", "field"), shapes)
        scope.variables += draft.shared
        scope.variables += [replace(v, name=f"state.{v.name}") for v in draft.attributes]
        self.data += [f"rng = np.random.default_rng({scope.between(0, 99)})"] * scope.has("draws")
        self.data += [f"old = np.random.RandomState({scope.between(0, 99)})"] * scope.has("legacy")
        self.data += ["OUT = []"] * scope.has("lists")
        self.data += ["LOG, TABLE = [], {}"] * scope.has("foreign")

    def prologue(self):
        scope, lines = self.scope, []
        for name in "sq"[: scope.between(1, 2)]:
            scope.variables.append(variable := self.variable(name))
            zeros = {"b": ["False"], "i": ["0", "1"]}.get(variable.kind, ["0", "0.0", "0.0"])
            lines.append(f"{name} = {scope.choice([*zeros, self.initial(variable)])}")
        if scope.has("lists") and scope.chance(0.7):
            first = scope.find(lambda v: v.shape in ((), ("n",)))
            lines.append(f"items = [{first.name}]")
            for key in ("-1", scope.choice(["0", "len(items) // 2"])):
                scope.variables.append(replace(first, name=f"items[{key}]", owner=""))
        scope.draft.enclosed += scope.variables
        return lines

    def main(self, parameters):
        scope = self.scope
        lines = self.prologue()
        body = statements.block(scope, int(scope.chance(0.25)))
        size = scope.between(2, 4) if scope.has("helpers") else scope.between(3, 7)
        body += retried(lambda: statements.loop(scope, size))
        body += statements.block(scope, scope.choice([0, 0, 0, 1, 2]))
        body.append(statements.returned(scope) + ", items" * ("items" in lines[-1]))
        if "n" not in parameters:
            lines.insert(0, f"n = {scope.choice(['len(a)', 'a.shape[0]', 'a.size'])}")
        lines = sorted(scope.declarations) + lines + scope.draft.definitions.get("closure", [])
        return [f"def main({', '.join(parameters)}):", *indented(lines + body)]

    def state_class(self):
        draft = self.scope.draft
        if not draft.attributes:
            return []
        settings = [f"self.{v.name} = {self.initial(v)}" for v in draft.attributes]
        body = ["def __init__(self):", *indented(settings), *draft.definitions.get("method", [])]
        return ["class State:", *indented(body), "state = State()"]

    def driver(self, values):
        """A second call meets the compiled code with other numbers, types or aliases."""
        scope = self.scope
        lines = [f"RESULTS.append(main({', '.join(values.values())}))"]
        if scope.chance(0.25):
            for variable in scope.draft.enclosed:
                if variable.name in ("LEVEL", "state.dt"):
                    lines.append(f"{variable.name} = {self.initial(variable)}")
                elif variable.name in ("x", "y"):
                    values[variable.name] = self.initial(variable)
                elif variable.name == "b" and variable == replace(scope.variables[0], name="b"):
                    values["b"] = scope.choice(["given_b", "given_a", "given_a[::-1]"])
            lines.append(f"RESULTS.append(main({', '.join(values.values())}))")
            lines = ["global LEVEL"] * scope.has("globals") + lines
        return ["RESULTS = []", "def run(main):", *indented(lines)]

    def source(self):
        scope = self.scope
        values = self.arguments()
        self.surroundings()
        if "a" not in values or scope.chance(0.4):
            values["n"] = str(self.n)
        if scope.has("class") and scope.chance(0.5):
            values["state"] = "state"
        main = self.main(values)
        lines = ["import math", *self.data, *scope.draft.definitions.get("function", [])]
        lines += self.state_class() + main + self.driver(values)
        return ast.unparse(ast.parse("\n".join(lines))) + "\n"
