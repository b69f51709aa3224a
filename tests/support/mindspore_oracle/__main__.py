"""Stores the oracles' results for some families of cases, or for all. It needs PyTorch."""

import argparse
import collections
import itertools
import sys
import warnings

from mindspore_cases import CASES

from . import stored
from .oracles import Declined, Formula, MindSpore, PyTorch, seeded
from .records import decoded


def first_answer(oracles, question, refusals):
    for oracle in oracles:
        try:
            return oracle.name, question(oracle)
        except Declined as refusal:
            refusals.append(str(refusal))
    return None, None


def record_for(case, mindspore, refusals):
    others = [PyTorch()] * bool(case.pytorch) + [Formula()] * bool(case.formula)
    oracles = [mindspore] * (not case.fault) + others
    by, record = first_answer(oracles, lambda oracle: oracle.results(case), refusals)
    if record is None:
        return None
    results, gradients_by, gradients = record["results"], None, None
    if any(case.differentiated(case.arguments())) and seeded(case, [*map(decoded, results)]):
        gradients_by, gradients = first_answer(
            oracles if by == mindspore.name else others,
            lambda oracle: oracle.gradients(case, results),
            refusals,
        )
        if gradients is None:
            return None
    return record | {"by": by, "gradients": gradients, "gradients_by": gradients_by}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the Python of a venv that has mindspore==2.7.0")
    parser.add_argument("families", nargs="*", help="modules of mindspore_cases")
    parser.add_argument("--verbose", action="store_true", help="say why MindSpore refused a call")
    options = parser.parse_args()
    mindspore, is_complete = MindSpore(options.python), True
    warnings.simplefilter("ignore")
    for family, cases in itertools.groupby(CASES, lambda case: case.family):
        if options.families and family not in options.families:
            continue
        records = {}
        for case in cases:
            refusals = []
            try:
                record = record_for(case, mindspore, refusals)
            except Exception as error:
                record = refusals.append(f"the oracle raised {error!r}")
            if record is None:
                is_complete = False
                print(f"No oracle for {case.label}:", *refusals)
                continue
            if refusals and options.verbose:
                print(f"MindSpore refused {case.label}:", *refusals)
            records[case.label] = record
        stored.write(family, records)
        print(family, dict(collections.Counter(record["by"] for record in records.values())))
    return not is_complete


sys.exit(main())
