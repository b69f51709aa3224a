"""Distances at coincident points, far from the origin, under transforms, and on bad input."""

import tracemalloc

import numpy
import pytest
from scipy.spatial import distance

import arrayx as ax
from checks import close, differences

POINTS = numpy.random.default_rng(0).uniform(1, 2, (5, 3))
METRICS = "euclidean minkowski cosine mahalanobis seuclidean canberra jensenshannon".split()


@pytest.mark.slow
@pytest.mark.parametrize("metric", METRICS)
def test_coincident_points_under_each_transform(metric, quiet_fallback):
    options = {"p": 3} if metric == "minkowski" else {}

    def loss(x):
        twice = numpy.vstack([x, x[:1]])
        return distance.cdist(twice, x, metric, **options).sum() + distance.pdist(twice).sum()

    slope, want = ax.grad(loss), differences(loss, POINTS)
    close(slope(POINTS), want, 1e-6, 1e-6)
    close(ax.jacfwd(loss)(POINTS), want, 1e-6, 1e-6)
    close(ax.jit(slope)(POINTS), want, 1e-6, 1e-6)
    close(ax.vmap(slope)(numpy.stack([POINTS] * 2))[1], want, 1e-6, 1e-6)
    close(slope(ax.asarray(POINTS, device="pretend:0")).to_device("cpu"), want, 1e-6, 1e-6)
    assert numpy.isfinite(ax.hessian(loss)(POINTS)).all()


def test_close_points_far_from_the_origin():
    points = 1e9 + numpy.array([[0, 0], [3, 4]]) / 1024
    value, slope = ax.value_and_grad(lambda x: distance.pdist(x)[0])(points)
    close(value, 5 / 1024, 1e-15)
    close(slope, [[-0.6, -0.8], [0.6, 0.8]], 1e-14)


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("floor", [0, 1e-36])
def test_a_root_of_squared_distances_that_vanish(floor):
    def loss(x):
        return numpy.sqrt(distance.cdist(x, x, "sqeuclidean") + floor).sum()

    close(ax.grad(loss)(POINTS), differences(loss, POINTS), 1e-6, 1e-6)


def test_a_squared_distance_has_curvature_where_it_vanishes():
    curvature = ax.hessian(lambda x: distance.cdist(x, POINTS[:1], "sqeuclidean").sum())(POINTS[:1])
    close(curvature.reshape(3, 3), 2 * numpy.eye(3))


@pytest.mark.slow
def test_memory_does_not_grow_with_the_dimension():
    points = numpy.random.default_rng(0).normal(size=(300, 100))
    slope = ax.grad(lambda x: distance.cdist(x, points).sum())
    slope(points[:2])
    tracemalloc.start()
    slope(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 8 * 300**2


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x: distance.cdist(x, x[:, :2]), ValueError),
        (lambda x: distance.pdist(x[0]), ValueError),
        (lambda x: distance.pdist(x, "nearest"), ValueError),
        (lambda x: distance.pdist(x, w=numpy.array([1, -1, 1])), ValueError),
        (lambda x: distance.pdist(x[:3], "mahalanobis"), ValueError),
        (lambda x: distance.minkowski(x[0], x[1], 0), ValueError),
        (lambda x: distance.squareform(x[:3]), ValueError),
        (lambda x: distance.squareform(x[:2, 0]), ValueError),
        (lambda x: distance.pdist(x, p=3), TypeError),
    ],
)
def test_bad_input_gets_scipys_error(call, error):
    for f in (call, ax.grad(lambda x: call(x).sum())):
        with pytest.raises(error):
            f(POINTS)


def test_a_metric_that_counts_is_refused_only_with_a_derivative():
    with pytest.raises(TypeError, match="pdist with metric='hamming'"):
        ax.grad(lambda x: distance.pdist(x, "hamming").sum())(POINTS)
    close(ax.grad(lambda k: k * distance.pdist(POINTS, "hamming").sum())(1.0), 10)
