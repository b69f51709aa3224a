"""The loop workloads as an expert writes them for Numba, each with the options that ran fastest."""

import numba

serial = numba.njit(error_model="numpy")
fast = numba.njit(error_model="numpy", fastmath=True)
parallel = numba.njit(error_model="numpy", fastmath=True, parallel=True)
inline = numba.njit(error_model="numpy", fastmath=True, inline="always")
