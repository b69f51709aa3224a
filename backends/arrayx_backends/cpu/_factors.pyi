import numpy

scale: numpy.ufunc
unscale: numpy.ufunc
share: numpy.ufunc
tanh_slope: numpy.ufunc
