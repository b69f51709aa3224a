"""Ends an MPI job in which a rank fails before it has loaded `arrayx.distributed`.

The others would wait for it to start MPI. MPICH's launcher overlooks the exit status of such a
rank, but not its death by a signal.
"""

import atexit
import os
import sys
from typing import Any


def report_early_failures() -> None:
    if os.environ.get("PMI_SIZE", "1") == "1":
        return
    show, failed = sys.excepthook, []

    def show_and_note(*exception: Any) -> None:
        failed.append(True)
        show(*exception)

    def die_if_failed() -> None:
        if failed:
            import signal

            sys.stdout.flush()
            sys.stderr.flush()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)

    sys.excepthook = show_and_note
    atexit.register(die_if_failed)
