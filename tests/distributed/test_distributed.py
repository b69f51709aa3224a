"""`arrayx.distributed`: jobs of several ranks under mpiexec, and what a world of one can show."""

import ast
import contextlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy
import pytest

import arrayx as ax
from arrayx import distributed as dist
from checks import run_python
from folders import SUPPORT

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
needs_mpi = pytest.mark.skipif(
    not (MPIEXEC and importlib.util.find_spec("mpi4py")), reason="needs mpi4py and mpiexec"
)


def launch(ranks, *arguments, timeout=240, **variables):
    """The status and the output of a job."""
    env = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    env |= {"OMPI_MCA_rmaps_base_oversubscribe": "1", **variables}
    env["PRTE_MCA_rmaps_default_mapping_policy"] = ":oversubscribe"
    command = [MPIEXEC, "-n", str(ranks), sys.executable, *arguments]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(command, env=env, cwd=SUPPORT, text=True, **streams) as job:
        try:
            output = job.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            job.terminate()  # unlike a kill, this lets mpiexec end the ranks
            pytest.fail(f"the job hung:\n{job.communicate()[0]}")
    return job.returncode, output


def run_checks(ranks, *modules, timeout=240):
    status, output = launch(ranks, "-m", "ranks", *modules, timeout=timeout)
    assert status == 0, output
    declared = [
        f"{module}.{node.name}"
        for module in modules
        for node in ast.parse((SUPPORT / "ranks" / f"{module}.py").read_text()).body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("check_")
    ]
    assert re.findall(rf"passed (\S+) on {ranks}", output) == declared


@needs_mpi
@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_ranks_agree_with_numpy(ranks):
    run_checks(ranks, "mindspore_operators", "layers", "values", "transforms", "examples")


@needs_mpi
@pytest.mark.skipif(not os.environ.get("ARRAYX_TEST_HUGE"), reason="`make check-all` runs it")
def test_messages_over_two_gibibytes():
    run_checks(2, "huge", timeout=900)


@needs_mpi
def test_an_exception_on_one_rank_ends_the_job():
    code = "import arrayx.distributed as dist; 1 / (1 - dist.rank()); dist.barrier()"
    status, output = launch(2, "-c", code, timeout=60)
    assert status != 0 and re.search("(?s)rank 1 failed.*Traceback.*ZeroDivisionError", output)


@needs_mpi
def test_an_exception_before_any_communication_ends_the_job():
    code = """if True:
        import os, arrayx
        1 / int(os.environ.get("PMI_RANK") or os.environ["PMIX_RANK"])
        arrayx.distributed.barrier()
    """
    status, output = launch(2, "-c", code, timeout=60)
    assert status != 0 and "ZeroDivisionError" in output


@needs_mpi
def test_the_check_finds_a_rank_that_has_left():
    code = "import arrayx.distributed as dist; dist.rank() or dist.all_reduce(1.0)"
    status, output = launch(2, "-c", code, timeout=60, ARRAYX_CHECK_COLLECTIVES="1")
    assert status != 0 and "rank 1: the end of the program" in output


@needs_mpi
def test_the_check_finds_a_rank_that_has_left_a_subgroup():
    code = "import arrayx.distributed as d; g = d.split(0); d.rank() or d.barrier(group=g)"
    status, output = launch(2, "-c", code, timeout=60, ARRAYX_CHECK_COLLECTIVES="1")
    assert status != 0 and "rank 1: the end of the program" in output


@needs_mpi
def test_a_program_with_its_own_excepthook_still_ends_the_job():
    code = """if True:
        import sys, arrayx.distributed as dist
        sys.excepthook = sys.__excepthook__
        1 / (1 - dist.rank())
        dist.barrier()
    """
    status, output = launch(2, "-c", code, timeout=60)
    assert status != 0 and "ZeroDivisionError" in output and "rank 1 failed" in output


@needs_mpi
def test_ranks_that_mpi_cannot_see_are_reported():
    code = """
        import os
        from mpi4py import MPI
        os.environ.update(OMPI_COMM_WORLD_RANK="0", OMPI_COMM_WORLD_SIZE="2")
        try:
            import arrayx.distributed
        except Exception as error:
            print(error)
    """
    assert "started 2 ranks, but MPI sees only this one" in run_python(code)


def test_without_mpi4py():
    code = """
        import os, sys
        sys.modules["mpi4py"] = None
        os.environ["PMI_RANK"] = "0"
        try:
            import arrayx.distributed
        except Exception as error:
            print(error)
        del os.environ["PMI_RANK"]
        import arrayx.distributed as dist
        print(dist.rank(), dist.size(), dist.all_reduce(2.5))
    """
    error, alone = run_python(code).splitlines()
    assert 'pip install "arrayx[mpi]"' in error and alone == "0 1 2.5"


X = numpy.ones((2, 3))
BAD_CALLS = {
    "all_reduce(X, 'and')": "op must be",
    "all_reduce(['a'])": "dtype <U1",
    "all_reduce(X, group='world')": "must be a Group",
    "broadcast(X, 1)": "root=1 is not a rank",
    "reduce(X, -1)": "root=-1 is not a rank",
    "all_gather(X, sizes=[3])": r"does not fit axis 0 of shape \(2, 3\)",
    "all_gather(X, axis=2)": "all_gather: axis 2",
    "scatter(X, sizes=[1, 1])": "a length for each of 1 ranks",
    "reduce_scatter(X, sizes=[1])": "cannot cut axis 0",
    "all_to_all(X, recv_sizes=[1])": "disagree",
    "all_to_all(X, send_sizes=[2], concat_axis=1)": "uneven parts",
    "send(X, 0, tag=-1)": "tag must be",
    "recv(X, 1)": "source=1",
    "recv(X, 0, group=dist.split(0))": "has not sent itself",
    "batch_isend_irecv([dist.P2POp(print, X, 0)])": "isend or irecv",
    "new_group([0, 0])": "not distinct",
    "barrier(group=dist.new_group([]))": "not in the group",
    "all_gather_matmul(X, X)": r"got \(2, 3\) and \(2, 3\)",
    "matmul_reduce_scatter(X, X.T, X)": "bias must have shape",
    "matmul_all_reduce_add_rms_norm(X, X.T, X, X[:, 0])": "residual must have shape",
    "moe_dispatch(X, [[0], [2]], 2)": "from 0 to 1",
    "moe_dispatch(X, [0, 1], 2)": "expert_ids of shape",
    "moe_dispatch(X, X, 2)": "must be integers",
    "moe_combine(X[1:], dist.moe_dispatch(X, [[0], [1]], 2)[2])": r"shape \(2, features\)",
    "average_gradients([X], bucket_bytes=0)": "must be positive",
}


@pytest.mark.parametrize(("call", "words"), BAD_CALLS.items(), ids=BAD_CALLS)
def test_bad_arguments_are_named(call, words):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=words):
        eval(f"dist.{call}")


def test_a_receive_cannot_outlive_its_transform():
    group = dist.split(0)
    with pytest.raises(RuntimeError, match="wait for each irecv"):
        ax.grad(lambda x: (dist.irecv(x, 0, group=group), x)[1])(1.0)


def test_another_thread_cannot_transfer_a_tracked_array():
    outcomes = []

    def transfer(x):
        with contextlib.suppress(TypeError):
            outcomes.append(dist.all_reduce(x))

    def loss(x):
        thread = threading.Thread(target=transfer, args=(x,))
        thread.start()
        thread.join()
        return x

    assert ax.grad(loss)(1.0) == 1 and outcomes == []


def test_mindspores_operators_load_it_only_when_called():
    run_python("""
        import sys, arrayx.mindspore as ms
        assert "arrayx.distributed" not in sys.modules
        assert ms.InnerCommAllReduce([2], "sum", "hccl_world_group")[0] == 2
    """)
