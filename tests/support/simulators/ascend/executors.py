"""The two phases of an operator call: planning an executor, then launching it."""

from functools import partial

from numpy import asarray

from .abi import OPERATORS
from .dtypes import convert, saturate
from .entry_points import NOTHING, implements, write_result
from .kernels import KERNELS
from .memory import POISON, find_device_block
from .operands import Operands
from .state import state
from .status import (
    INVALID_ARGUMENT,
    NULL_ARGUMENT,
    OPP_PATH_NOT_FOUND,
    VECTOR_CORE_FAULT,
    Violation,
    require,
)
from .streams import find_stream

WORKSPACE_ALIGNMENT = 32
SMALLEST_WORKSPACE, LARGEST_WORKSPACE = 1024, 1 << 16
LAUNCHERS = {f"aclnn{operator}" for operator in OPERATORS}


class Executor:
    def __init__(self, operator, arguments):
        self.operator = operator
        self.kernel = KERNELS[operator]
        self.operands = operands = Operands(OPERATORS[operator].parameters, arguments)
        self.compute = self.kernel.plan(*operands.values)
        operands.check_overlap(may_work_in_place=self.kernel.is_elementwise)
        self.is_repeatable = False
        self.output_bytes = sum([view.nbytes for _, view, _ in operands.outputs])
        self.workspace_size = 0
        if self.output_bytes and (operands.has_strided_tensor or not self.kernel.is_elementwise):
            # Varying the size catches a caller that keeps one workspace without looking.
            self.workspace_size = min(SMALLEST_WORKSPACE + self.output_bytes, LARGEST_WORKSPACE)

    def run(self, workspace, saturates):
        if not self.output_bytes:
            return
        # Scribbling before and after spoils any input or output that shares the workspace.
        if workspace is not None:
            workspace.fill(POISON)
        results = self.compute()
        results = results if isinstance(results, tuple) else (results,)
        for result, (_, view, tensor) in zip(results, self.operands.outputs, strict=True):
            if result is None:
                continue
            result = convert(asarray(result), view.dtype)
            if self.kernel.sets_output_length:
                view, tensor.shape = view[: len(result)], result.shape
            if result.shape != view.shape:
                message = f"the result has shape {result.shape}, but the output {view.shape}"
                raise Violation(message, VECTOR_CORE_FAULT)
            view[...] = saturate(result) if saturates else result
        if workspace is not None:
            workspace.fill(POISON)


def plan(operator, *arguments):
    *arguments, size_address, executor_address = arguments
    require(size_address and executor_address, "a result pointer is NULL", NULL_ARGUMENT)
    require(state.has_opp_path, "ASCEND_OPP_PATH is not set", OPP_PATH_NOT_FOUND)
    executor = Executor(operator, arguments)
    write_result(size_address, executor.workspace_size)
    write_result(executor_address, state.executors.add(executor))


def launch(operator, workspace_address, workspace_size, pointer, stream_pointer):
    executor = _find_executor(pointer)
    if executor.operator != operator:
        raise Violation(f"the executor was planned for {executor.operator}")
    stream = find_stream(stream_pointer)
    if not all(map(state.descriptors.__contains__, executor.operands.pointers)):
        raise Violation("a descriptor was destroyed before the launch")
    blocks, workspace = executor.operands.blocks, None
    if workspace_size < executor.workspace_size:
        raise Violation(f"the workspace needs {executor.workspace_size} bytes")
    if executor.workspace_size:
        block = find_device_block(workspace_address, INVALID_ARGUMENT)
        if workspace_address % WORKSPACE_ALIGNMENT:
            raise Violation("the workspace is not aligned")
        workspace = block.span(workspace_address, workspace_size, INVALID_ARGUMENT)
        workspace = workspace[: executor.workspace_size]
        blocks = [*blocks, block]
    for block in blocks:
        if block.device is not stream.context.device:
            raise Violation(f"memory on device {block.device.index} is used by another device")
    stream.tasks.append((operator, blocks, partial(executor.run, workspace, stream.saturates)))
    state.counters.launches[operator] += 1
    if not executor.is_repeatable:
        del state.executors[pointer]


def abandon_launch(function, arguments):
    """A launch uses up its executor even when it fails."""
    if function in LAUNCHERS:
        _, _, pointer, _ = arguments
        if pointer in state.executors and not state.executors[pointer].is_repeatable:
            del state.executors[pointer]


def _find_executor(pointer):
    require(pointer, "the executor is NULL", NULL_ARGUMENT)
    return state.executors.find(pointer, Executor, INVALID_ARGUMENT)


@implements("aclSetAclOpExecutorRepeatable", needs=NOTHING)
def make_repeatable(pointer):
    _find_executor(pointer).is_repeatable = True


@implements("aclDestroyAclOpExecutor", needs=NOTHING)
def destroy_executor(pointer):
    if not _find_executor(pointer).is_repeatable:
        raise Violation("only a repeatable executor can be destroyed")
    del state.executors[pointer]


for operator in OPERATORS:
    implements(f"aclnn{operator}GetWorkspaceSize")(partial(plan, operator))
    implements(f"aclnn{operator}")(partial(launch, operator))
