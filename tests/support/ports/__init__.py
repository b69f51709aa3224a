"""Whole programs that were written for NumPy, and run with only the import changed."""
