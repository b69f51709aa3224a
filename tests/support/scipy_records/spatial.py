import warnings

import numpy
import scipy.spatial
from scipy.spatial import distance

from ._declaring import case, normal, record

A, B = normal(4, 3), normal(2, 3)
U, V = B
W = numpy.array([0.5, 2.0, 1.2])
VI = numpy.eye(3) + normal(3, 3) / 10
WEIGHTED = (
    "braycurtis canberra chebyshev cityblock correlation cosine euclidean sqeuclidean".split()
)

for name in WEIGHTED:
    function = getattr(distance, name)
    record(f"spatial.distance.{name}", case(function, U, V), case(function, U, V, W))
record(
    "spatial.distance.minkowski",
    case(distance.minkowski, U, V, 2.0, W),
    case(lambda u, v: [distance.minkowski(u, v, p) for p in (0.5, 1, 3, numpy.inf)], U, V),
    case(distance.minkowski, A[:, None], B, since="1.18.0"),
)
record("spatial.distance.seuclidean", case(distance.seuclidean, U, V, W))
record("spatial.distance.mahalanobis", case(distance.mahalanobis, U, V, VI))
record(
    "spatial.distance.jensenshannon",
    case(distance.jensenshannon, abs(U), W, 2.0),
    case(lambda p, q: distance.jensenshannon(p, q, axis=1, keepdims=True), abs(B), B * B),
    case(distance.jensenshannon, abs(B), W),
)
record("spatial.distance.directed_hausdorff", case(distance.directed_hausdorff, A, B))


def pairwise(f, *sets):
    """`f` is `cdist` or `pdist`."""
    names = [*WEIGHTED, "mahal", "SE", "m", distance.seuclidean]
    return [
        case(f, *sets),
        case(lambda *x: [f(*x, name) for name in names], *sets),
        case(lambda w, *x: [f(*x, name, w=w) for name in WEIGHTED], W, *sets),
        case(lambda p, w, *x: f(*x, metric="minkowski", p=p, w=w), 2.0, W, *sets),
        case(lambda v, *x: f(*x, "seuclidean", V=v), W, *sets),
        case(lambda vi, *x: f(*x, "mahalanobis", VI=vi), VI, *sets),
        case(lambda *x: f(*x, "jensenshannon"), *map(abs, sets)),
        case(lambda *x: f(*x, lambda u, v, k: k * u @ v, k=2), *sets),
        case(lambda k: f(*sets, lambda u, v: numpy.exp(k * u @ v)), 0.5),
    ]


record(
    "spatial.distance.cdist",
    *pairwise(distance.cdist, A, B),
    case(lambda x: [distance.cdist(x, x, name) for name in ("eu", "mahalanobis", "cos")], A),
)
record("spatial.distance.pdist", *pairwise(distance.pdist, A))
record(
    "spatial.distance.squareform",
    case(distance.squareform, U),
    case(lambda x: distance.squareform(x, "tovector", checks=False), VI),
    case(lambda x: distance.squareform(distance.cdist(x, x)), A),
)


def deprecated(name, *args, **kwargs):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # from SciPy 1.18
        return getattr(scipy.spatial, name)(*args, **kwargs)


record(
    "spatial.distance_matrix",
    case(lambda x, y: deprecated("distance_matrix", x, y), A, B),
    case(lambda x: deprecated("distance_matrix", x, x, p=3, threshold=2), A),
)
record(
    "spatial.minkowski_distance",
    case(lambda x, y: deprecated("minkowski_distance", x, y), A[:, None], B),
    case(lambda x, y: deprecated("minkowski_distance", x, y, 1), A, U),
)
