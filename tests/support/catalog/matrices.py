"""Products, factorisations and distances."""

import math

import numpy
import scipy.linalg
import scipy.signal
import scipy.spatial

from ._entries import each, maps, normal

A, B, C = normal(3, 4), normal(4, 2), normal(3, 2)
STACK, OTHERS = normal(2, 3, 4), normal(2, 4, 2)
SQUARE = normal(3, 3) + 3 * numpy.eye(3)

each(
    """
    Mm MatMul MatMulExt  a @ b                           a.mm(b)
    EinsumExt            ax.einsum('ij,jk->ki', a, b)    torch.einsum('ij,jk->ki', a, b)
    """,
    a=A,
    b=B,
)
each(
    """
    Addmm         0.5 * x + 2 * (a @ b)           x.addmm(a, b, beta=0.5, alpha=2)
    InplaceAddmm  x[...] = 0.5 * x + 2 * (a @ b)  _ = x.addmm_(a, b, beta=0.5, alpha=2)
    """,
    x=C,
    a=A,
    b=B,
)
maps("BatchMatMul BatchMatMulExt", "a @ b", "a.bmm(b)", a=STACK, b=OTHERS)
each(
    """
    Addbmm   0.5 * x + 2 * (a @ b).sum(0)  x.addbmm(a, b, beta=0.5, alpha=2)
    Baddbmm  0.5 * x + 2 * (a @ b)         x.baddbmm(a, b, beta=0.5, alpha=2)
    """,
    x=C,
    a=STACK,
    b=OTHERS,
)
maps("Mv", "a @ v", "a.mv(v)", a=A, v=normal(4))
maps(
    "Addmv",
    "0.5 * x + 2 * (a @ v)",
    "x.addmv(a, v, beta=0.5, alpha=2)",
    x=normal(3),
    a=A,
    v=normal(4),
)
each(
    """
    Dot    ax.dot(u, v)    u.dot(v)
    Outer  ax.outer(u, v)  u.outer(v)
    Cross  ax.cross(u, v)  torch.linalg.cross(u, v)
    """,
    u=normal(3),
    v=normal(3, seed=1),
)
maps(
    "Correlate",
    "ax.correlate(a, v, 'valid')",
    lambda a, v: scipy.signal.correlate(a, v, "valid"),
    by="SciPy",
    a=normal(6),
    v=normal(3),
)
each(
    """
    TraceExt          ax.trace(a)        a.trace()
    MatrixInverseExt  ax.linalg.inv(a)   a.inverse()
    LinalgQr Qr       ax.linalg.qr(a)    torch.linalg.qr(a)
    """,
    a=SQUARE,
)
maps(
    "TraceV2",
    "ax.trace(x, 1, 2, 1)",
    "x.diagonal(1, 2, 1).sum(-1)",
    backward="TraceV2Grad",
    x=STACK,
)
maps(
    "Cholesky",
    "ax.linalg.cholesky(a)",
    lambda a: scipy.linalg.cholesky(a, lower=True),
    by="SciPy",
    a=SQUARE @ SQUARE.T,
)
maps(
    "CholeskyInverse",
    "ax.linalg.cholesky_inverse(factor)",
    "factor.tril().cholesky_inverse()",
    factor=SQUARE,
)
maps(
    "Svd",
    "u, s, vh = ax.linalg.svd(a, full_matrices=False); s, u, vh.mT",
    lambda a: (lambda u, s, vh: (s, u, vh.T))(*scipy.linalg.svd(a, full_matrices=False)),
    by="SciPy",
    a=B,
)
maps(
    "Eig",
    "ax.linalg.eig(a)",
    lambda a: scipy.linalg.eig(a),
    by="SciPy",
    a=numpy.array([[1.0, -2.0, 0.3], [2.5, 0.5, 0.1], [0.2, 0.4, 3.0]]),
)
maps(
    "LstsqV2",
    "ax.linalg.lstsq(a, b)",
    lambda a, b: (lambda x, gaps, rank, s: (x, gaps, numpy.int32(rank), s))(
        *scipy.linalg.lstsq(a, b)
    ),
    by="SciPy",
    a=A.T,
    b=B,
)
maps(
    "SolveTriangular",
    "ax.linalg.solve_triangular(a, b, trans=1, lower=True)",
    "torch.linalg.solve_triangular(a.T, b, upper=True)",
    a=SQUARE,
    b=C,
)
maps(
    "TriangularSolve",
    "ax.linalg.solve_triangular(a, b), a.copy()",
    "torch.linalg.solve_triangular(a, b, upper=True), a.clone()",
    a=SQUARE,
    b=C,
)
maps(
    "Cdist",
    "ax.cdist(x, y, p=3)",
    "torch.cdist(x, y, 3)",
    backward="CdistGrad",
    x=STACK,
    y=normal(2, 2, 4),
)


def overlap(one, other):
    """The intersection over union of two boxes that overlap, from their eight half-planes."""
    planes = []
    for x, y, width, height, degrees in (one, other):
        for quarter, length in enumerate([width, height] * 2):
            angle = math.radians(degrees + 90 * quarter)
            cos, sin = math.cos(angle), math.sin(angle)
            planes.append([cos, sin, -cos * x - sin * y - length / 2])
    inside = (one[:2] + other[:2]) / 2
    corners = scipy.spatial.HalfspaceIntersection(numpy.array(planes), inside).intersections
    shared = scipy.spatial.ConvexHull(corners).volume
    return shared / (one[2] * one[3] + other[2] * other[3] - shared)


maps(
    "RotatedIou",
    "to_radians = [1, 1, 1, 1, ax.pi / 180]; ax.box_iou_rotated(a * to_radians, b * to_radians)",
    lambda a, b: numpy.array([[overlap(one, other) for other in b] for one in a]),
    by="SciPy's half-space intersection",
    a=numpy.array([[0.1, 0.2, 2.0, 3.0, 20.0], [0.4, -0.3, 4.0, 1.5, -70.0]]),
    b=numpy.array([[0.5, 0.1, 2.5, 1.8, 55.0], [-0.2, 0.0, 1.3, 3.3, 130.0]]),
)
