"""Records of deformable attention, and of the overlap of rotated boxes."""

_LEVEL = "t.reshape(1, 6, 2, 2), [[2, 3]], [0], p.reshape(1, 1, 2, 1, 3, 2)"
_LEVEL += ", m[:2].reshape(1, 1, 2, 1, 3)"
_BOXES = "p.ravel()[:10].reshape(1, 5, 2) * np.array([[1], [1], [4], [4], [90]])"

RECORDS = {
    "MultiScaleDeformableAttn": f"f({_LEVEL})",
    "MultiScaleDeformableAttnGrad": f"f({_LEVEL}, v[None, None])",
    "RotatedIou": f"f({_BOXES}, 0.7 * {_BOXES})",
}
