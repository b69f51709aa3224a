"""Compiling hot loops and functions, with the meaning that Python and NumPy give them.

A *region* is a loop or a function's body. It has a *variant* of machine code for each set of types
that it is entered with, and an *exit* hands back to Python wherever that code cannot go on.

_runtime        the hooks in rewritten code, which time a region and enter its variants
regions         compiles a variant:
  frontend        syntax to IR, with `operations` for NumPy's functions and `context` for its state
  passes          plain passes over that
  derivatives     what a transform needs of it: tangents, or a backward kernel
  lowering        IR to LLVM's
continuations   Python's side of an exit
reports         what `explain` and the profile say
"""
