"""Where arrayx passes for NumPy."""
