from collections.abc import Sequence
from typing import Any

import numpy

from .buffers import Step
from .instructions import Block

def run_steps(
    device: str,
    blocks: Sequence[Block],
    steps: list[Step],
    memories: list[Any],
    scalars: list[numpy.generic],
) -> None: ...
