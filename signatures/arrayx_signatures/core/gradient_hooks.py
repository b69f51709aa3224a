"""What rows need of the transforms, which are a layer above them. Set by `arrayx/_bootstrap.py`."""

from collections.abc import Callable
from typing import Any

custom_jvp: Callable[[Callable[..., Any]], Any]
custom_vjp: Callable[[Callable[..., Any]], Any]
