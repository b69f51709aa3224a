"""`explain`: what `jit` makes of one call, as text."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Iterator
from typing import Any

from arrayx_grad.values import require_callable
from arrayx_signatures.core._native import LARGE, eagerly
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.kernel_ir import FusedKernel
from arrayx_signatures.core.rewriting._detours import followed
from arrayx_signatures.core.stack import users_frame

from . import run_on_wrapped
from ._recorder import Trace
from .flushing import END
from .instructions import Instruction, Program
from .loops import reports
from .lowering import Lowered
from .pipelines import LoweredPipeline
from .plans import simplified
from .recording import ThreadRecorder
from .scheduling import lowered_pieces
from .tiling import contents_of


class Explanation(str):
    """Text that shows as itself at a prompt."""

    def __repr__(self) -> str:
        return str(self)


class _Explaining(ThreadRecorder):
    def __init__(self) -> None:
        super().__init__()
        self.trace = Trace("interpret", self._note)
        self.lines: list[str] = []
        self.flushes = self.kernels = 0

    def configure(self, setting: str) -> bool:
        return True

    def _note(self, recorded: Program, reason: str) -> None:
        program = simplified(recorded)
        self.flushes += 1
        self.lines.append(f"flush {self.flushes}: forced by {reason}")
        if reason != END:
            frame = users_frame()[0]
            path, line = frame.f_code.co_filename, frame.f_lineno
            self.lines[-1] += f" at {path}:{line}"
            self.lines += filter(str.strip, [f"    {linecache.getline(path, line).strip()}"])
        if dropped := len(recorded.instructions) - len(program.instructions):
            self.lines.append(f"  dropped as unused or repeated: {dropped}")
        for instructions, lowered in lowered_pieces(program, True)[1]:
            if not isinstance(lowered, LoweredPipeline):
                self.lines += self._account(instructions, lowered, program.device)
                continue
            tiles = lowered.tiles
            self.lines.append(f"  pipeline over {tiles.length} rows, {tiles.rows} at a time:")
            for stage, kernel in zip(lowered.pipeline.stages, lowered.kernels, strict=True):
                account = self._account(contents_of(stage.step), kernel, None)
                self.lines += [f"  {line}" for line in account]

    def _account(
        self, instructions: list[Instruction], lowered: Lowered | None, device: str | None
    ) -> Iterator[str]:
        """`device` is None for a stage of a pipeline."""
        if lowered is None:
            yield f"  {'library call' if device else 'product'}: {_summary(instructions)}"
            return
        self.kernels += 1
        is_small = device == CPU and all(x.extent.size < LARGE for x in instructions)
        remark = f" (runs eagerly below {LARGE} elements)" if is_small else ""
        yield f"  kernel {self.kernels}: {_summary(instructions)}{remark}"
        yield from (f"      {line}" for line in _listing(lowered.kernel))
        for second in lowered.then:
            yield "    and then, on its partial results:"
            yield from (f"      {line}" for line in _listing(second.kernel))


def _summary(instructions: list[Instruction]) -> str:
    extent = max((instruction.extent for instruction in instructions), key=lambda view: view.size)
    names = ", ".join(instruction.name for instruction in instructions)
    return f"{names} over {extent.dtype}{list(extent.shape)}"


def _listing(kernel: FusedKernel) -> Iterator[str]:
    for position, (op, _, arguments, detail) in enumerate(kernel.values):
        forms = {"load": f"array{detail}", "scalar": f"scalar{detail}", "constant": str(detail)}
        call = f"{op}({', '.join(f'v{argument}' for argument in arguments)})"
        yield f"v{position} = {forms.get(op, call)}"
    yield from (f"array{operand} = v{value}" for operand, value in kernel.stores)


def explain(fun: Callable[..., Any], /, *args: Any, **kwargs: Any) -> str:
    """Call `fun` as `jit` would, and return an account of its loops, kernels and flushes.

    Each loop is compiled at once, or has the line that keeps it in Python. Each flush names the
    line that forced it. Outside compiled loops, small arrays are shown as if they were large.
    """
    require_callable(fun, "explain")
    recorder = _Explaining()
    with reports.watched() as regions, reports.hurried():
        eagerly(run_on_wrapped, recorder, followed(fun), args, kwargs)
    total = f"kernels: {recorder.kernels}, flushes: {recorder.flushes}"
    loops = *reports.about_source(fun), *reports.describe(regions)
    return Explanation("\n".join([*loops, *recorder.lines, total]))
