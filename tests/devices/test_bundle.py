"""The bundle's runner carries on after whatever goes wrong, and says so."""

import subprocess
import sys
import time

import pytest

from folders import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs process groups")
TOOLS = str(ROOT / "tools" / "bundle")
WORKER = """
import os, resource, sys, time, worker

def run(item):
    print("working on", item)
    if item == "crash":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.abort()
    if item == "hang":
        time.sleep(99)
    if item == "fail":
        print("noise\\n" * 999, "x.c:1: error: a typo", "\\nnoise" * 999)
        raise ValueError("a wrong number")
    return "passed", os.getpid()

worker.start()
worker.still_works = lambda device: device == "sound"
worker.serve(sys.argv[2:-1], run, sys.argv[1])
"""


@pytest.fixture
def run_stage(monkeypatch):
    monkeypatch.syspath_prepend(TOOLS)
    from supervision import Stage

    def run(*items, code=WORKER, device="sound", seconds=60, item_seconds=60, workers=1):
        command = [sys.executable, "-S", "-u", "-c", code, device, *items]
        stage = Stage("trial", command, item_seconds, workers, folder=TOOLS)
        stage.run(seconds)
        return stage

    return run


def statuses(stage):
    return [status for status, _ in stage.results.values()]


def test_a_failure_a_crash_or_a_hang_costs_one_item(run_stage):
    from reporting import report

    stage = run_stage("a", "fail", "crash", "b", "hang", "c", item_seconds=0.5)
    assert statuses(stage) == ["passed", "failed", "crashed", "passed", "hung", "passed"]
    assert not stage.is_clean()
    text = report("FAILED", {}, [stage])
    failed, crashed, hung = text.split("### ")[1:]
    assert "3 passed, 1 failed, 1 crashed, 1 hung" in text and "working on a" not in text
    assert "ValueError: a wrong number" in failed and "a typo" in failed and len(failed) < 5000
    assert "Aborted" in crashed and "working on crash" in crashed
    assert "in run" in hung


@pytest.mark.parametrize("device", ["sound", "faulted"])
def test_a_worker_is_replaced_if_its_device_no_longer_works(run_stage, device):
    results = run_stage("a", "fail", "b", device=device).results
    assert (results["a"] == results["b"]) == (device == "sound")


def test_workers_share_the_items(run_stage):
    stage = run_stage(*"abcdef", workers=2)
    assert list(stage.results) == list("abcdef") and stage.is_clean()


@pytest.mark.parametrize(
    ("code", "status"),
    [("import nonsense", "crashed"), ("import time; time.sleep(99)", "cut short")],
)
def test_a_worker_that_never_starts(run_stage, code, status):
    stage = run_stage(code=code, seconds=60 if status == "crashed" else 0.1)
    assert statuses(stage) == [status] and not stage.is_clean()


def test_a_stage_that_runs_out_of_time_keeps_its_results_and_can_go_on(run_stage, monkeypatch):
    from supervision import Worker

    def send(worker, item, send=Worker.send):
        send(worker, item)
        if item == "hang":
            monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + 100)

    monkeypatch.setattr(Worker, "send", send)
    stage = run_stage("a", "hang", "b")
    assert statuses(stage) == ["passed", "cut short", "not run"] and not stage.is_clean()
    first = stage.results["a"]
    monkeypatch.setattr(Worker, "send", lambda worker, item: send(worker, "something quick"))
    stage.run(60)
    assert statuses(stage) == ["passed"] * 3 and stage.results["a"] == first


def test_a_run_that_is_cut_short_fails(tmp_path):
    command = [sys.executable, f"{TOOLS}/check.py", "--seconds", "0.01"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 1
    assert "FAILED" in (tmp_path / "report.md").read_text().splitlines()[0]
