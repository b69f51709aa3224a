"""The parts of SciPy that CuPy has."""
