# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from arrayx_signatures.table.linalg import cho_solve as cho_solve
from arrayx_signatures.table.linalg import cholesky as cholesky
from arrayx_signatures.table.tensor.factors import cholesky_inverse as cholesky_inverse
from arrayx_signatures.table.linalg import cond as cond
from arrayx_signatures.table.linalg import cross as cross
from arrayx_signatures.table.linalg import det as det
from arrayx_signatures.table.linalg import diagonal as diagonal
from arrayx_signatures.table.linalg import eig as eig
from arrayx_signatures.table.linalg import eigh as eigh
from arrayx_signatures.table.linalg import eigvals as eigvals
from arrayx_signatures.table.linalg import eigvalsh as eigvalsh
from arrayx_signatures.table.linalg import expm as expm
from arrayx_signatures.table.linalg import inv as inv
from arrayx_signatures.table.linalg import lstsq as lstsq
from arrayx_signatures.table.linalg import matmul as matmul
from arrayx_signatures.table.linalg import matrix_norm as matrix_norm
from arrayx_signatures.table.linalg import matrix_power as matrix_power
from arrayx_signatures.table.linalg import matrix_rank as matrix_rank
from arrayx_signatures.table.linalg import matrix_transpose as matrix_transpose
from arrayx_signatures.table.linalg import multi_dot as multi_dot
from arrayx_signatures.table.linalg import norm as norm
from arrayx_signatures.table.linalg import outer as outer
from arrayx_signatures.table.linalg import pinv as pinv
from arrayx_signatures.table.linalg import qr as qr
from arrayx_signatures.table.linalg import slogdet as slogdet
from arrayx_signatures.table.linalg import solve as solve
from arrayx_signatures.table.linalg import solve_triangular as solve_triangular
from arrayx_signatures.table.linalg import svd as svd
from arrayx_signatures.table.linalg import svdvals as svdvals
from arrayx_signatures.table.linalg import tensordot as tensordot
from arrayx_signatures.table.linalg import tensorinv as tensorinv
from arrayx_signatures.table.linalg import tensorsolve as tensorsolve
from arrayx_signatures.table.linalg import trace as trace
from arrayx_signatures.table.linalg import vecdot as vecdot
from arrayx_signatures.table.linalg import vector_norm as vector_norm
