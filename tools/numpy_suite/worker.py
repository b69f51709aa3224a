"""The process that runs one rewritten file, and journals each test."""

from __future__ import annotations

import faulthandler
import importlib
import json
import random
import sys
from collections import defaultdict
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from bridge import ABSENT, BRIDGE, Bridge

HookWrapper = Generator[None, Any, Any]


@dataclass(frozen=True)
class Job:
    """One run of pytest on one rewritten file."""

    module: str
    path: Path
    max_cases: int
    test_timeout: float
    reference: Reference | None  # None while the reference itself is being made
    finished: frozenset[str] = frozenset()

    @property
    def journal(self) -> Path:
        return self.path.with_name("journal.jsonl")


@dataclass(frozen=True)
class Reference:
    """What NumPy itself does with a file."""

    collected: list[str]
    counted: list[str]


def by_function(ids: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for test_id in ids:
        groups[test_id.partition("[")[0]].append(test_id)
    return groups


def sample_cases(ids: list[str], limit: int) -> dict[str, str]:
    """Choose at most limit cases of each test function, the same ones every time."""
    chosen: list[str] = []
    for function, cases in by_function(ids).items():
        chosen += random.Random(function).sample(sorted(cases), min(limit, len(cases)))
    return {test_id: test_id for test_id in chosen}


def match_cases(ids: list[str], reference: Reference) -> dict[str, str]:
    """Map collected ids to counted ones, by position where the ids differ."""
    expected, counted = by_function(reference.collected), set(reference.counted)
    pairs: list[tuple[str, str]] = []
    for function, cases in by_function(ids).items():
        known = expected[function]
        renamed = len(known) == len(cases) and set(known) != set(cases)
        pairs += zip(cases, known if renamed else cases, strict=True)
    return {test_id: name for test_id, name in pairs if name in counted}


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines() or [""]
    return f"{type(error).__name__}: {lines[0]}"[:300]


class Recorder:
    """A pytest plugin that selects the tests and journals their start and end."""

    def __init__(self, job: Job, bridge: Bridge) -> None:
        self.job, self.bridge = job, bridge
        self.names: dict[str, str] = {}
        self.error: str | None = None

    def record(self, **event: object) -> None:
        with self.job.journal.open("a", encoding="utf-8") as journal:
            print(json.dumps(event), file=journal)

    def pytest_exception_interact(self, node: object, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            self.record(problem=f"not collected: {first_line(error.__cause__ or error)}")

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
        ids = [item.nodeid.partition("::")[2] for item in items]
        self.record(collected=ids)
        if self.job.reference is None:
            names = sample_cases(ids, self.job.max_cases)
        else:
            names = match_cases(ids, self.job.reference)
        self.names = {
            item.nodeid: names[test_id]
            for item, test_id in zip(items, ids, strict=True)
            if test_id in names and names[test_id] not in self.job.finished
        }
        items[:] = [item for item in items if item.nodeid in self.names]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> HookWrapper:
        name, used = self.names[item.nodeid], self.bridge.used
        self.record(test=name, error="crashed or timed out", uses=[])
        self.error = None
        used.clear()
        if hasattr(item, "callspec"):
            for parameter in item.callspec.params.values():
                self.bridge.use(parameter)
        faulthandler.dump_traceback_later(self.job.test_timeout, exit=True, file=2)
        result = yield
        faulthandler.cancel_dump_traceback_later()
        if ABSENT in used:  # even if the test passed: it may have expected an error
            self.error = repr(used[ABSENT])
        self.record(test=name, error=self.error, uses=list(used))
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> HookWrapper:
        if call.excinfo and self.error is None:
            self.error = first_line(call.excinfo.value)
        return (yield)


def work(job: Job) -> int:
    bridge = Bridge(importlib.import_module(job.module))
    sys.modules[BRIDGE] = bridge  # type: ignore[assignment]
    options = ["-q", "--tb=no", "--assert=plain", "-p", "numpy.conftest"]
    options += ["-p", "no:cacheprovider", "-p", "no:faulthandler"]
    recorder = Recorder(job, bridge)
    pytest.main([job.path.name, *options], plugins=[recorder])
    recorder.record(complete=True)
    return 0
