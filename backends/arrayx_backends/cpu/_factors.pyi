import numpy

scale: numpy.ufunc
unscale: numpy.ufunc
share: numpy.ufunc
low_share: numpy.ufunc
tanh_slope: numpy.ufunc
