"""Twins of SciPy's functions, which keep a derivative. They are named for its subpackages.

twins       how one is declared, found and called
namespace   the modules of `arrayx.scipy`
"""
