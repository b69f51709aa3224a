"""What Python's operators and NumPy's functions come to in the IR.

`library` finds a function's lowering by the name of its row. A row that has none, or whose
arguments its lowering does not take, is called from compiled code by `requests`.
"""
