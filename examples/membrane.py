"""A finite-element code for a loaded membrane, in plain NumPy and SciPy.

It solves -div(k grad u) = f on the unit square, with u = 0 on the edge, by linear triangles.
"""

from typing import Any

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.linalg import spsolve


def square_mesh(n: int) -> tuple[Any, Any]:
    x, y = np.meshgrid(np.linspace(0, 1, n + 1), np.linspace(0, 1, n + 1))
    corner = np.arange(n * (n + 1)).reshape(n, n + 1)[:, :-1].reshape(-1, 1)
    triangles = (corner + np.array([0, 1, n + 2, 0, n + 2, n + 1])).reshape(-1, 3)
    return np.column_stack([x.ravel(), y.ravel()]), triangles


def assemble(points: Any, triangles: Any, stiffness: Any) -> Any:
    corners = points[triangles]
    edges = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
    areas = np.abs(np.linalg.det(edges[:, :2])) / 2
    k = stiffness[triangles].mean(axis=1)
    local = np.einsum("e,eid,ejd->eij", k / (4 * areas), edges, edges)
    rows, columns = np.repeat(triangles, 3, axis=1), np.tile(triangles, 3)
    return coo_matrix((local.ravel(), (rows.ravel(), columns.ravel()))).tocsr()


def deflections(points: Any, triangles: Any, stiffness: Any, forces: Any) -> Any:
    """Those of the nodes that are free, with a column for each column of nodal forces."""
    free = np.flatnonzero(np.all((points > 0) & (points < 1), axis=1))
    K = assemble(points, triangles, stiffness)
    return spsolve(K[free][:, free], forces[free])
