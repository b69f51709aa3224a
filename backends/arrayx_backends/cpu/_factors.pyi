import numpy

scale: numpy.ufunc
unscale: numpy.ufunc
share: numpy.ufunc
