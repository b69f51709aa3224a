"""Collects the tests of `pytest --device`, and runs each one when the supervisor names it."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hypothesis
import pytest

from supervision import FAILED, PASSED, SKIPPED


class Plugin:
    """The items are the random programs under each seed, or with no seeds the other tests."""

    def __init__(self, device: str, seeds: int, serve: Callable[..., None]) -> None:
        self.device, self.seeds, self.serve = device, seeds, serve
        self.reports: list[Any] = []
        self.uncollected: dict[str, str] = {}

    def pytest_sessionstart(self) -> None:
        # Shrinking a failure could take all of the stage's time.
        phases = [hypothesis.Phase.explicit, hypothesis.Phase.generate]
        sample = hypothesis.settings.get_profile("sample")
        hypothesis.settings.register_profile("unshrunk", sample, phases=phases)
        hypothesis.settings.load_profile("unshrunk")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.uncollected[report.nodeid] = report.longreprtext

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    def pytest_runtestloop(self, session: pytest.Session) -> None:
        # The device's own tests come before the portable ones.
        tests = sorted(session.items, key=lambda x: x.get_closest_marker("portable") is not None)
        random = [x for x in tests if hypothesis.is_hypothesis_test(x.obj)]
        items = {f"{x.nodeid}, seed {n}": (x, n) for n in range(self.seeds) for x in random}
        if not self.seeds:
            items = {x.nodeid: (x, None) for x in tests if x not in random}

        def run(name: str) -> tuple[str, Any]:
            if name in self.uncollected:
                return FAILED, self.uncollected[name]
            test, seed = items[name]
            if seed is not None:
                hypothesis.seed(seed)(test.function)
            self.reports.clear()
            # As the next item, the session keeps its own fixtures.
            test.ihook.pytest_runtest_protocol(item=test, nextitem=session)
            if failures := [x.longreprtext for x in self.reports if x.failed]:
                return FAILED, "\n".join(failures)
            skips = [
                x.longrepr[2] for x in self.reports if x.skipped and not hasattr(x, "wasxfail")
            ]
            return (SKIPPED, skips[0].removeprefix("Skipped: ")) if skips else (PASSED, None)

        self.serve([*self.uncollected, *items], run, self.device)


def main(source: Path, device: str, seeds: int, serve: Callable[..., None]) -> None:
    # The other files have no test for the device, and need packages that the bundle lacks.
    words = re.compile(rf"\b(portable|{device.partition(':')[0].replace('cpu', 'portable')})\b")
    files = [x for x in sorted(source.glob("tests/**/test_*.py")) if words.search(x.read_text())]
    options = ["--tb=short", "-qq", "--capture=sys", "-p", "no:cacheprovider", f"--device={device}"]
    raise SystemExit(pytest.main([*options, *map(str, files)], [Plugin(device, seeds, serve)]))
