"""Random loops agree with NumPy in results, types, exceptions and memory, in every tier.

`python tests/support/random_loops` runs many more, and its `--show SEED` explains a failure.
"""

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

    before = counts.copy()
    entered = 0
    for seed in range(100, 100 + CHUNK):
        entries = counts["entries"]
        assert difference(program(seed)) is None, seed
        entered += counts["entries"] > entries
    assert entered > CHUNK // 2
    assert counts["compilations"] > before["compilations"]
    assert counts["exits"] > before["exits"]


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
