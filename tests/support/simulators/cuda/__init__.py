"""A strict stand-in for CuPy 14.2, over NumPy, so that the CUDA backend is tested with no GPU.

It has two devices without peer access, and CuPy's differences from NumPy. Where CUDA leaves a
result undefined it gives one unlike NumPy's. `site/cupy_control.py` counts the work done, and
`compare_with_cupy.py` checks the names, parameters and loops against the real package.
"""

import os
from pathlib import Path

SITE = Path(__file__).resolve().parent / "site"


def environment():
    """The variables that make `import cupy` find the stand-in in a new process."""
    paths = [str(SITE), os.environ.get("PYTHONPATH", "")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
