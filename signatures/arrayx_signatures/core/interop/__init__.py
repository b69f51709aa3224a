"""Where arrayx passes for NumPy, or relies on how another library works inside.

Each item has a test of the same name in tests/interop/test_impersonation.py, which fails when the
other library changes in a way that matters.

false_class       `x.__class__` is NumPy's array or scalar type, since pandas takes masks and group
                  keys on no other terms. (src/callers.pxi)
true_class        It is ours for the few functions of pandas, xarray and h5py that would then
                  skip a conversion that they need. (src/callers.pxi)
priority          A tracked array outranks a masked array and a DataFrame, which cannot hold it,
                  except in pandas' `+=`, which cannot defer. (src/callers.pxi)
ufunc_hook        `__array_ufunc__` reads as None on a tracked array, as nothing else makes a masked
                  array defer to it. `numba.vectorize` would call None, so it is given the method.
                  (src/metaclass.pxi)
base_class        `_baseclass` tells a masked array made from ours to view its data as NumPy's.
                  (../src/array.pxi)
stand_in_classes  `isinstance` counts NumPy's objects as ours, and a subclass of ours is really
                  NumPy's, since only that has view casting. (src/metaclass.pxi, classes.py)
patched_types     Names, flags and slots of our extension types are set by hand, as Cython cannot
                  spell them. (src/patches.h)
withheld_exports  NumPy prefers a buffer or an interface to `__array__`, so those are withheld for
                  dtypes that they would garble. (src/protocols.pxi)
sparse_keys       They are also withheld from SciPy's sparse indexing, which sets a flag that only
                  a true view allows. (src/callers.pxi)
implementation    A function's `_implementation` is called, to skip NumPy's search for overrides.
                  (src/protocols.pxi)
array_likes       NumPy rejects one of our arrays from a user's `__array__`. Its message tells us to
                  try again with that converted. (../src/boundary.pxi)
poly1d            `trim_zeros` keeps a tracked leading zero when `poly1d` is the caller, or its
                  derivative would be lost. (callers.py)
archives          An open .npz file gets a subclass, so that its members are ours. (archives.py)
duck_arrays       pandas, xarray and masked operands keep their meaning beside a tracked array.
                  Which of NumPy's functions honour them is listed by name. (duck_arrays/)

`foreign.py` makes ops of the functions that have no row.
"""
