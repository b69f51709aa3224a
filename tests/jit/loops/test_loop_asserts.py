"""pytest's rewritten `assert`, in a loop, does not keep the rest of its file from compiling."""

import arrayx as ax
from loop_checks import machine_code


def triangle(n):
    total = 0
    for i in range(n):
        total += i
    return total


def test_an_assert_in_a_loop():
    with machine_code():
        for n in range(3, 5):
            assert ax.jit(triangle)(n) == n * (n - 1) // 2
