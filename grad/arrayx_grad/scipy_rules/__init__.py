"""The derivatives of what SciPy computes: solutions, factors, integrals and filters.

SciPy gives each value. Its derivative is a `custom_jvp` or `custom_vjp` written in rows, or comes
from the equation that the value satisfies. `arrayx/_scipy/` deals with SciPy's arguments.
"""
