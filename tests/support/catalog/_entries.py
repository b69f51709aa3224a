"""How an entry is declared, and the samples that it runs on."""

from dataclasses import dataclass

import numpy

ENTRIES = []
OMITTED = {}


@dataclass
class Entry:
    operators: list
    backward: list
    spelling: str
    oracle: object
    oracle_name: str
    samples: dict
    constants: list
    tolerance: float
    is_view: bool = False
    is_judged: bool = False

    def shown_as(self, name):
        if name not in self.backward:
            return self.spelling
        floating = [x for x in self.samples if self.is_differentiated(x)]
        last = self.spelling.rpartition("; ")[2]
        return f"ax.vjp(lambda {', '.join(floating)}: {last}, {', '.join(floating)})[1](dy)"

    def is_differentiated(self, name):
        sample = self.samples[name]
        is_floating = isinstance(sample, numpy.ndarray) and sample.dtype.kind in "fc"
        return is_floating and name not in self.constants


def maps(
    operators, spelling, oracle, /, *, backward="", constant="", by="", tolerance=1e-7, **samples
):
    """Declare the spelling of some operators, and of the `backward` ones that are its gradient.

    The spelling is Python, with "; " between statements, on the samples and `ax` and `nn`. Its
    results are the last statement's value, if that has one, and the samples, which it may write to.

    The oracle is either such a text for PyTorch, with `torch` and `F`, or a function of the samples
    as NumPy arrays, which `by` then describes. Floating samples are differentiated, except those
    named in `constant`.
    """
    name = by or ("PyTorch" if isinstance(oracle, str) else "NumPy")
    names, backward = [*operators.split(), *backward.split()], backward.split()
    ENTRIES.append(
        Entry(names, backward, spelling, oracle, name, samples, constant.split(), tolerance)
    )


def views(operators, spelling, oracle, /, **samples):
    """Like `maps`, where each result must also share memory with the first sample."""
    maps(operators, spelling, oracle, **samples)
    ENTRIES[-1].is_view = True


def each(table, declare=maps, /, **samples):
    """Declare a line at a time: operators, spelling and PyTorch's, two or more spaces apart."""
    for line in table.strip().splitlines():
        declare(*[part.strip() for part in line.split("  ") if part], **samples)


def satisfies(operators, spelling, judge, /, *, by, **samples):
    """Declare a spelling whose values no oracle can predict, such as a random draw.

    `judge` asserts what must hold. It is given the results that `maps` describes, as NumPy arrays.
    The spelling may use `rng`, a seeded generator.
    """
    maps(operators, spelling, judge, by=by, **samples)
    ENTRIES[-1].is_judged = True


def omits(operators, reason):
    OMITTED.update(dict.fromkeys(operators.split(), reason))


def normal(*shape, seed=0):
    return numpy.asarray(numpy.random.default_rng([seed, *shape]).normal(size=shape))


def uniform(*shape, low=0.1, high=0.9, seed=0):
    return numpy.asarray(numpy.random.default_rng([seed, *shape]).uniform(low, high, shape))


def integers(stop, *shape, seed=0):
    return numpy.asarray(numpy.random.default_rng([seed, *shape]).integers(0, stop, shape))
