"""Random loops agree with NumPy in results, types, exceptions and memory, in every tier.

`python tests/support/random_loops` runs many more, and its `--show SEED` explains a failure.
"""

from collections import Counter

import pytest

from random_loops import difference, program

CHUNK = 20


def agree(first):
    found = {seed: difference(program(seed)) for seed in range(first, first + CHUNK)}
    assert not {seed: text for seed, text in found.items() if text}


@pytest.mark.parametrize("first", range(0, 100, CHUNK))
def test_compiled(compiling, first):
    agree(first)


def test_most_programs_run_as_machine_code(compiling):
    from arrayx._jit.loops.reports import counts

    sources = {seed: program(seed) for seed in range(100, 200)}
    # Few programs format a string in their loop, which is the surest way to leave it.
    seeds = [seed for seed in sources if seed < 100 + CHUNK or "LOG.append" in sources[seed]]
    programs_with = Counter()
    for seed in seeds:
        before = counts.copy()
        assert difference(sources[seed]) is None, seed
        programs_with.update((counts - before).keys())
    assert min(programs_with["compilations"], programs_with["entries"]) > len(seeds) // 2
    assert programs_with["exits"]


@pytest.mark.parametrize("first", [200, 220])
@pytest.mark.parametrize("tier", ["interpret", "auto"], indirect=True)
def test_other_tiers(tier, first):
    agree(first)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("return 1.0 if ours else np.float64(1)", "is float"),
        ("return a[1:] if ours else a[1:].copy()", "share memory"),
        ("a[0] += ours", "A is"),
        ("if ours: a[9]\n    a[9]", "IndexError"),
        ("if ours: rng.random()", "next draws"),
    ],
)
def test_a_difference_is_noticed(body, complaint):
    source = f"""
A, rng, RESULTS = np.ones(3), np.random.default_rng(0), []
def run(main):
    RESULTS.append(main(A, np.__name__ == "arrayx"))
def main(a, ours):
    {body}
TOLERANCE = 1e-10
"""
    assert complaint in difference(source)
