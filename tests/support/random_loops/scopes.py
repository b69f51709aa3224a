"""The variables that a line may use, and what is known of them."""

from collections import Counter
from dataclasses import dataclass, field, replace
from random import Random

KINDS = "bifc"  # in the order of promotion


class Unavailable(Exception):
    """Nothing in scope fits, so another template is tried."""


@dataclass(frozen=True)
class Variable:
    """A name, attribute or list item. Lengths are source text, such as `n` or `i + 1`."""

    name: str
    kind: str
    shape: tuple[str, ...] = ()
    exact: bool = True  # it never gets a rounded value, so a branch may depend on it
    fixed: bool = False  # it is never bound again
    owner: str = ""  # "global" or "nonlocal", if binding it needs a declaration


@dataclass
class Draft:
    """What all the functions of one program share."""

    random: Random
    features: set[str]
    dtypes: dict[str, list[str]]  # by kind
    hazard: float  # the chance that an index or a divisor is left unguarded
    shared: list[Variable] = field(default_factory=list)
    attributes: list[Variable] = field(default_factory=list)
    definitions: dict[str, list[str]] = field(default_factory=dict)  # lines, by sort of helper
    helpers: dict[tuple, str] = field(default_factory=dict)  # names, by signature
    enclosed: list[Variable] = field(default_factory=list)  # what a closure can see
    names: Counter = field(default_factory=Counter)


@dataclass
class Scope:
    draft: Draft
    variables: list[Variable]
    indices: list[str] = field(default_factory=list)  # each is in range(n)
    declarations: set[str] = field(default_factory=set)
    loops: int = 0
    calls: int = 0  # the depth of helpers
    result: Variable | None = None  # what a helper must return

    def inner(self, **changes):
        return replace(self, variables=[*self.variables], indices=[*self.indices], **changes)

    def chance(self, probability):
        return self.draft.random.random() < probability

    def choice(self, options):
        if not options:
            raise Unavailable
        return self.draft.random.choice(options)

    def weighted(self, weights):
        if not any(weights.values()):
            raise Unavailable
        return self.draft.random.choices(list(weights), list(weights.values()))[0]

    def between(self, low, high):
        return self.draft.random.randint(low, high)

    def has(self, feature):
        return feature in self.draft.features

    def is_reckless(self):
        return self.chance(self.draft.hazard)

    def kind(self, among=KINDS):
        weights = {"b": 1, "i": 5, "f": 7, "c": 5}
        return self.weighted({kind: weights[kind] for kind in among if kind in self.draft.dtypes})

    def dtype(self, kind):
        return self.choice(self.draft.dtypes.get(kind))

    def fresh(self, stem):
        self.draft.names[stem] += 1
        return f"{stem}{self.draft.names[stem]}"

    def define(self, stem, *facts, **more):
        self.variables.append(Variable(self.fresh(stem), *facts, **more))
        return self.variables[-1]

    def find(self, test):
        return self.choice([variable for variable in self.variables if test(variable)])

    def bind(self, variable):
        """The name, for the left of an assignment."""
        if variable.owner:
            self.declarations.add(f"{variable.owner} {variable.name}")
        return variable.name


def retried(attempt, tries=30):
    for _ in range(tries):
        try:
            return attempt()
        except Unavailable:
            continue
    raise Unavailable
