"""The linear layer, and biases."""

from ._declaring import cases, normal, refuses

cases("Dense", "f(x, y); f(x, y, v[:2]); f(v, y, s); f(x, v, s); f(v, v); f(t, x.T, v)")
cases("Dense", "f(i, j); f(z, z[::-1]); f(x.astype('f2'), y.astype('f2'))")
refuses("Dense", "weight", "f(x, y.T); f(x, t)")
refuses("Dense", "bias", "f(x, y, v); f(x, v, v[:1])")

# Every axis has one length, so that a bias on the wrong one would fit.
CUBES = {"cube": normal(2, 2, 2), "image": normal(1, 2, 2, 2), "volume": normal(1, 2, 1, 2, 2)}

cases(
    "BiasAdd",
    """f(x, v); f(x, v, 'NHWC'); f(i, j[0]); f(cube, b); f(cube, b, 'NHWC'); f(image, b)
    f(image, b, 'NHWC'); f(volume, b); f(volume, b, 'NHWC'); f(volume, b, 'NCDHW')""",
    b=normal(2),
    **CUBES,
)
cases(
    "BiasAddGrad",
    """f(x); f(i); f(cube); f(cube, 'NHWC'); f(image); f(image, 'NHWC'); f(volume, 'NHWC')
    f(volume, 'NCDHW'); f(x.astype('f2'))""",
    differentiate=False,
    **CUBES,
)
refuses("BiasAdd", "bias", "f(x, v[:1]); f(t, v, 'NHWC')")
refuses("BiasAdd", "input_x", "f(v, v); f(x, v, 'NCDHW')")
