"""`arrayx.profile`: where a block's time goes, and what arrayx left to NumPy."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import TextIO

from arrayx_signatures.core import journal

from .._jit.loops import reports
from .lines import time_by_line
from .packages import Survey
from .report import Report
from .sampler import Sampler


@contextlib.contextmanager
def profile(*, file: TextIO | None = None) -> Iterator[Report]:
    """Profile this thread for the length of a `with` block, then print a report.

    The report has the time of each line of your code, the hot loops that were compiled or not, the
    operations that ran in NumPy or went through the host, and the packages that still use plain
    NumPy. It goes to `file`, which is standard error by default, even if the block raises.
    `str(report)` is the same text.
    """
    report, sampler, start = Report(), Sampler(), time.perf_counter()
    try:
        with journal.kept() as entries, reports.watched() as regions, sampler:
            yield report
    finally:
        seconds, survey = time.perf_counter() - start, Survey()
        lines = time_by_line(sampler.stacks.copy(), survey.using_arrayx)
        report._write(seconds, lines, entries, survey.using_numpy(), reports.describe(regions))
        print(report, file=sys.stderr if file is None else file)
