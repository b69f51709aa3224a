"""`torch.compile` interprets bytecode, and knows none of the constants of rewritten code."""

from __future__ import annotations

from typing import Any

from arrayx_signatures import lazy
from arrayx_signatures.core.rewriting._detours import Site

from .._jit.loops._runtime import Hook

_builder = lazy.Module("torch._dynamo.variables.builder")


class _IdleSite:
    """It stands for a loop's hook too."""

    may_meet_arrays = is_on = has_outcome = False

    @staticmethod
    def over(variables: Any, items: Any) -> Any:
        return items

    @staticmethod
    def describe(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    @staticmethod
    def convert(callee: Any) -> Any:
        return callee


def hide_sites(symbolic_convert: Any) -> None:
    """Make each call that it traces take its plain form."""
    translator = symbolic_convert.InstructionTranslatorBase
    load_constant = translator._load_const

    def load_const(self: Any, instruction: Any) -> Any:
        if type(instruction.argval) in (Site, Hook):
            return _builder.SourcelessBuilder.create(self, _IdleSite)
        return load_constant(self, instruction)

    translator._load_const = load_const
