"""The ufuncs that derivative rules are written with. They have compiler flags of their own."""

cimport numpy as cnp

cnp.import_array()
cnp.import_umath()


cdef extern from "factors.h":
    object ax_make_scale()
    object ax_make_unscale()
    object ax_make_share()
    object ax_make_low_share()
    object ax_make_tanh_slope()


scale, unscale, share = ax_make_scale(), ax_make_unscale(), ax_make_share()
low_share, tanh_slope = ax_make_low_share(), ax_make_tanh_slope()
