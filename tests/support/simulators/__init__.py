"""Stand-ins for CuPy and for CANN."""

import importlib
import os

KINDS = ("cuda", "ascend")


def environment(kind, **options):
    added = importlib.import_module(f"simulators.{kind}").environment(**options)
    return os.environ | added | {f"ARRAYX_SIMULATED_{kind.upper()}": "1"}
