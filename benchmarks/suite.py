"""Every workload. Importing a module of them registers them."""

import gradients  # noqa: F401
import large  # noqa: F401
import loops.gradients  # noqa: F401
import models  # noqa: F401
import small  # noqa: F401
import steps  # noqa: F401
from workload import WORKLOADS

__all__ = ["WORKLOADS"]
