"""The layers that a backend may have one kernel for."""

from __future__ import annotations

from typing import Any

from ...core.devices import CPU


def on_its_device(name: str, x: Any, *others: Any, **parameters: Any) -> Any:
    """The kernel's result, or None: there is no kernel, or an operand is tracked."""
    if x.device == CPU:
        return None
    from ...core.on_device.layers import by_kernel  # programs on the CPU never load it

    return by_kernel(name, x, *others, **parameters)
