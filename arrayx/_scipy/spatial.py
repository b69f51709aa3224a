"""Twins of `scipy.spatial`."""

from __future__ import annotations

from typing import Any

from . import metrics
from .spatial_distance import COINCIDENT, cdist, coordinates
from .twins import twin


@twin("spatial.distance_matrix", limits=COINCIDENT)
def distance_matrix(x: Any, y: Any, p: Any, threshold: int) -> Any:
    return cdist(x, y, "minkowski", p=p)


@twin("spatial.minkowski_distance", limits=COINCIDENT)
def minkowski_distance(x: Any, y: Any, p: Any) -> Any:
    return metrics.minkowski(coordinates(x, float), coordinates(y, float), p)
