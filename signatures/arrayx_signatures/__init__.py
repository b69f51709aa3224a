"""The table of operations, and the array type and dispatcher that run it."""
