"""Compares random loops under `jit` with NumPy, for the seeds from FIRST up to but not LAST."""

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
from random_loops import outcomes, program

PATIENCE = 120  # seconds for one program, after which it is taken to hang


def show(seed):
    source = program(seed)
    for number, line in enumerate(source.splitlines(), 1):
        print(f"{number:3} {line}", flush=True)
    got, want = outcomes.both_outcomes(source)
    for title, outcome in {"NumPy": want, "jit": got}.items():
        print(f"\n{title}: {outcomes.ending(outcome)}")
        for path, value in outcome.values.items():
            print(f"  {path} = {outcomes.shown(value)}")
    if got.error is not None and outcomes.ending(got) != outcomes.ending(want):
        traceback.print_exception(got.error, file=sys.stdout)
    found = outcomes.compare(got, want, outcomes.tolerance_of(source))
    print(f"\n{found or 'They agree.'}\n{dict(counts)}")
    return bool(found)


def check(seed, totals):
    source = program(seed)
    before = counts.copy()
    got, want = outcomes.both_outcomes(source)
    totals.update((counts - before).keys())
    totals["raised"] += want.error is not None
    return outcomes.compare(got, want, outcomes.tolerance_of(source))


def check_named(seed, totals):
    """A crash prints only the stack, so one frame there is named after the seed."""
    code = compile("check(seed, totals)", f"SEED {seed}", "eval")
    return eval(code, {"check": check, "seed": seed, "totals": totals})


def check_all(seeds):
    totals, start = Counter(), time.perf_counter()
    for seed in seeds:
        faulthandler.dump_traceback_later(PATIENCE, exit=True)
        try:
            found = check_named(seed, totals)
        except Exception as error:
            found = f"the check itself raised {error!r}"
        if found:
            totals["failed"] += 1
            print(f"{seed}: {found[:400]}", flush=True)
    faulthandler.cancel_dump_traceback_later()
    share = {name: f"{totals[name] / len(seeds):.0%}" for name in ("raised", "entries", "exits")}
    print(
        f"{totals['failed']} of {len(seeds)} failed, in {time.perf_counter() - start:.0f} s. "
        f"{share['raised']} raise in NumPy, {share['entries']} entered machine code, "
        f"and {share['exits']} left it mid-loop."
    )
    return bool(totals["failed"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("last", type=int, nargs="?", default=20_000)
    parser.add_argument("--tier", choices=["compile", "interpret", "auto"], default="compile")
    parser.add_argument("--show", type=int, metavar="SEED", help="print a program and its outcomes")
    options = parser.parse_args()
    if options.last <= options.first:
        parser.error("LAST must be above FIRST")
    faulthandler.enable()
    os.environ["ARRAYX_JIT"] = options.tier
    # Thousands of throwaway kernels would push the user's own out of the cache.
    with tempfile.TemporaryDirectory() as cache:
        os.environ.setdefault("ARRAYX_CACHE_DIR", cache)
        if options.show is not None:
            return show(options.show)
        return check_all(range(options.first, options.last))


if __name__ == "__main__":
    sys.exit(main())
