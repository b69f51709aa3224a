"""Compares random loops under `jit` with NumPy, for the seeds from FIRST up to but not LAST.

With `--derivatives`, it compares their gradients and tangents under `jit` with the eager ones.
"""

import argparse
import faulthandler
import os
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from arrayx._jit.loops.reports import counts
from random_loops import derivatives, outcomes, program
from random_loops.derivatives import checks

PATIENCE = 120  # seconds for one program, after which it is taken to hang
SHARES = {"raised": "raise", "entries": "entered machine code", "exits": "left it mid-loop"}
DERIVATIVE_SHARES = {"pulls": "ran it backwards", "pushes": "ran it with tangents"}


def print_source(source):
    for number, line in enumerate(source.splitlines(), 1):
        print(f"{number:3} {line}", flush=True)


def examine(source, has_derivatives):
    """Pairs of an outcome under `jit` and the right one, and their first difference."""
    tolerance = outcomes.tolerance_of(source)
    if has_derivatives:
        pairs = checks.both_outcomes(source)
        return pairs, checks.first_difference(pairs, tolerance)
    pair = outcomes.both_outcomes(source)
    return {"values": pair}, outcomes.compare(*pair, tolerance)


def show(seed, has_derivatives):
    source = (derivatives.program if has_derivatives else program)(seed)
    print_source(source)
    pairs, found = examine(source, has_derivatives)
    for mode, (got, want) in pairs.items():
        for title, outcome in {"expected": want, "under jit": got}.items():
            print(f"\n{mode}, {title}: {outcomes.ending(outcome)}")
            for path, value in outcome.values.items():
                print(f"  {path} = {outcomes.shown(value)}")
        if got.error is not None and outcomes.ending(got) != outcomes.ending(want):
            traceback.print_exception(got.error, file=sys.stdout)
    print(f"\n{found or 'They agree.'}\n{dict(counts)}")
    return bool(found)


def check(seed, has_derivatives, totals):
    source = (derivatives.program if has_derivatives else program)(seed)
    before = counts.copy()
    pairs, found = examine(source, has_derivatives)
    totals.update((counts - before).keys())
    totals["raised"] += any(want.error is not None for _, want in pairs.values())
    return found


def check_named(seed, *others):
    """A crash prints only the stack, so one frame there is named after the seed."""
    code = compile("check(seed, *others)", f"SEED {seed}", "eval")
    return eval(code, {"check": check, "seed": seed, "others": others})


def check_all(seeds, has_derivatives):
    totals, start = Counter(), time.perf_counter()
    for seed in seeds:
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        try:
            found = check_named(seed, has_derivatives, totals)
        except Exception as error:
            found = f"the check itself raised {error!r}"
        if found:
            totals["failed"] += 1
            print(f"{seed}: {found[:400]}", flush=True)
            if has_derivatives:
                print_source(derivatives.program(seed))
    faulthandler.cancel_dump_traceback_later()
    shares = SHARES | DERIVATIVE_SHARES if has_derivatives else SHARES
    print(
        f"{totals['failed']} of {len(seeds)} failed, in {time.perf_counter() - start:.0f} s:",
        ", ".join(f"{totals[name] / len(seeds):.0%} {text}" for name, text in shares.items()),
    )
    return bool(totals["failed"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("last", type=int, nargs="?", default=20_000)
    parser.add_argument("--tier", choices=["compile", "interpret", "auto"], default="compile")
    parser.add_argument("--show", type=int, metavar="SEED", help="print a program and its outcomes")
    parser.add_argument("--derivatives", action="store_true", help="check gradients and tangents")
    options = parser.parse_args()
    if options.last <= options.first:
        parser.error("LAST must be above FIRST")
    faulthandler.enable()
    os.environ["ARRAYX_JIT"] = options.tier
    # Thousands of throwaway kernels would push the user's own out of the cache.
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("ARRAYX_CACHE_DIR", cache)
        if options.show is not None:
            return show(options.show, options.derivatives)
        return check_all(range(options.first, options.last), options.derivatives)


if __name__ == "__main__":
    sys.exit(main())
