"""Random loops agree with NumPy in results, types, exceptions and memory, in every tier.

Their gradients and tangents under `jit` agree with the eager ones.

`python tests/support/random_loops [--derivatives]` runs many more, and its `--show SEED` explains a
failure.
"""

import os
from collections import Counter
from unittest import mock

import pytest
from hypothesis import settings

import arrayx as ax
from random_loops import derivatives, difference, program

CHUNK = 20
DERIVATIVE_SEEDS = 600 if settings.default.max_examples > 300 else 30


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


@pytest.mark.parametrize("first", range(0, DERIVATIVE_SEEDS, 30))
@pytest.mark.slow
def test_derivatives_agree_and_most_run_as_machine_code(compiling, first):
    from arrayx._jit.loops.reports import counts

    seeds, found, programs_with = range(first, first + 30), {}, Counter()
    for seed in seeds:
        before = counts.copy()
        found[seed] = derivatives.difference(derivatives.program(seed))
        programs_with.update((counts - before).keys())
    assert not {seed: text for seed, text in found.items() if text}
    assert min(programs_with["pulls"], programs_with["pushes"]) > len(seeds) // 2


def test_a_short_loop_on_which_llvms_cost_models_disagree(compiling):
    assert derivatives.difference(derivatives.program(21440)) is None


@pytest.mark.parametrize("reverse", derivatives.checks.REVERSE)
@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("if ours: x = np.stop_gradient(x)", "reverse mode, RESULTS[0][1]"),
        ("if ours: x = unpushed(x)", "forward mode, RESULTS[0][1]"),
        ("x = x + 1e-6 * ours", "RESULTS[0][0]"),
        ("a[2] += ours", "A is"),
        ("if ours: a[9]", "IndexError"),
    ],
)
def test_a_different_derivative_is_noticed(monkeypatch, reverse, body, complaint):
    monkeypatch.setattr(ax, "jit", mock.patch.dict(os.environ, UNDER_JIT="1"))
    source = f"""
import os
A, RESULTS, ARGNUMS, REVERSE = np.ones(3), [], (0, 1), {reverse!r}
def unpushed(x):
    from traceback import extract_stack
    return np.stop_gradient(x) if "pushed" in [frame.name for frame in extract_stack()] else x
def run(main):
    RESULTS.append(main(A, 0.5))
def main(a, x):
    ours = "UNDER_JIT" in os.environ
    {body}
    return a[0] * x
TOLERANCE = 1e-10
"""
    assert complaint in derivatives.difference(source)
