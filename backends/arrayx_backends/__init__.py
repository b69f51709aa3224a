"""Kernels on raw buffers, one package for each kind of device."""
