"""Builds `arrayx` and its submodules from the table and from NumPy's own modules."""
