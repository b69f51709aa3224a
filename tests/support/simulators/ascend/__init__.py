"""A strict stand-in for Ascend's CANN libraries, with two Atlas A2 devices. Linux only.

`environment()` builds real shared libraries and returns the variables that lead a backend to
them. Their entry points call back into this package, which checks and computes with NumPy.

What CANN reports through a status is reported the same way here. What it would let pass, or
crash on, is a *violation*: the call fails, a line goes to stderr, and the process later exits
with status 70. Leaks at finalisation, and never finalising, end the same way.

Tests steer it from inside the process with `from simulators.ascend import control`:

    counters()                                  calls, launches, copies, waits and what is live
    set_memory_limit(size)                      bytes on each device
    inject(function, status, message, nth=1)    fail a coming call of any function
    inject_fault(status, message)               fail the next synchronisation
    take_violations()                           return the violations so far, and forgive them
    reset()                                     forget counts, injections and the limit

Start-up is steered by environment variables:

    ASCEND_SIM_FAIL=aclInit=507008,...          every call of these functions fails
    ASCEND_SIM_MEMORY_LIMIT=1048576             bytes on each device
    ASCEND_RT_VISIBLE_DEVICES=1                 as in CANN

`abi.PROTOTYPES` and `abi.DTYPES` describe the libraries as plain data. A new operator takes a
line in `operators.txt` and a function in `kernels/`.
"""

from .toolkit import environment

__all__ = ["environment"]
