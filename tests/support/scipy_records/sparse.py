import warnings

import numpy
from scipy import sparse

from ._declaring import RECORDS, case, normal, record

ROWS, COLUMNS = numpy.array([2, 0, 1, 0, 3, 0, 2, 3]), numpy.array([2, 0, 1, 3, 3, 0, 1, 0])
"""Unsorted, and with a duplicate."""
VALUES = numpy.array([1.5, -0.5, 2.0, 0.0, 1.0, 0.25, -1.0, 0.75])
COMPLEX = VALUES + 1j * normal(8)
VECTOR, DENSE, WIDE = normal(4), normal(4, 4), normal(4, 18)
CONSTANT = numpy.array([[2.0, 1, 0, 0], [0, 3, 0, 1], [0, 0, 0, 0], [4, 0, 2, 1]])


def assemble(values, kind="csr_matrix"):
    return getattr(sparse, kind)(sparse.coo_array((values, (ROWS, COLUMNS)), shape=(4, 4)))


def constant(kind):
    return getattr(sparse, kind)(CONSTANT)


def dense(result):
    """Its values, and a code for its type, which must be SciPy's too."""
    if sparse.issparse(result):
        return result.toarray(), numpy.array([*type(result).__name__.encode()])
    return numpy.asarray(result), numpy.array(hasattr(result, "A1"))


def gives(function, *args, **options):
    def call(*values):
        with warnings.catch_warnings(action="ignore", category=sparse.SparseEfficiencyWarning):
            return dense(function(*values))

    return case(call, *args, **options)


def constructions(name):
    kind, format = getattr(sparse, name), name[:3]
    cases = [gives(lambda a: kind(a), CONSTANT), gives(lambda v: kind(assemble(v)), VALUES)]
    if format in ("coo", "csr", "csc", "bsr"):
        cases.append(gives(lambda v: kind((v, (ROWS, COLUMNS)), shape=(4, 5)), COMPLEX))
        cases.append(gives(lambda k: kind(([k, 2, k], ([0, 1, 0], [1, 2, 1])), dtype=complex), 0.5))
    if format in ("csr", "csc"):
        cases.append(gives(lambda v: kind((v, [2, 0, 2, 1], [0, 3, 4])).tocoo().tocsc(), VECTOR))
    if format == "dia":
        cases.append(gives(lambda a: kind((a, [1, -2]), shape=(3, 4)).tocsr(), normal(2, 4)))
    return cases


for format in "coo csr csc dia bsr lil dok".split():
    for name in (f"{format}_array", f"{format}_matrix"):
        record(f"sparse.{name}", *constructions(name))

record(
    "sparse.diags",
    gives(lambda v: sparse.diags([v[1:], v, -v[1:]], [-1, 0, 1], format="csc"), VALUES),
    gives(lambda k: sparse.diags([-1, k, -1], [-1, 0, 2], shape=(3, 4)), 0.0),
    gives(lambda v: sparse.diags(v, 1), COMPLEX),
    gives(lambda v: sparse.diags([v], [0], format="lil"), VECTOR),
    gives(lambda a: sparse.diags(a, (0, 1, 2, 3), (4, 7), "coo", complex), DENSE),
)
record(
    "sparse.diags_array",
    gives(lambda v: sparse.diags_array([v, numpy.ones(3)], offsets=[0, -1]), VECTOR),
    gives(lambda v: sparse.diags_array(v, format="csr"), VALUES),
)
record(
    "sparse.spdiags",
    gives(lambda a: sparse.spdiags(a, [0, -1, 2, 1], 4, 4), DENSE),
    gives(lambda v: sparse.spdiags([v, 2 * v], [0, 1], (3, 4), format="csr"), VECTOR),
    gives(lambda v: sparse.spdiags(v, 0, 8, 8).tocsc(), VALUES),
)
record(
    "sparse.kron",
    gives(lambda v: sparse.kron(sparse.eye(2), assemble(v), "csr"), VALUES),
    gives(lambda v: sparse.kron(assemble(v, "coo_array"), assemble(v)[:, :3], "csc"), COMPLEX),
    gives(lambda a: sparse.kron(constant("csr_matrix"), a), normal(2, 3)),
)
record(
    "sparse.kronsum",
    gives(lambda v: sparse.kronsum(assemble(v), assemble(v)[:2, :2]), VALUES),
    gives(lambda v: sparse.kronsum(constant("dia_array"), assemble(v), format="csc"), VALUES),
)
for name in ("triu", "tril"):
    take = getattr(sparse, name)
    record(
        f"sparse.{name}",
        gives(lambda v, take=take: take(assemble(v, "coo_matrix"), format="csr"), VALUES),
        gives(lambda a, take=take: take(sparse.csc_array(a), -1), CONSTANT),
    )
for name in ("hstack", "vstack", "block_diag"):
    join = getattr(sparse, name)
    record(
        f"sparse.{name}",
        gives(lambda v, join=join: join([assemble(v), constant("csr_matrix")]), VALUES),
        gives(lambda v, join=join: join((assemble(v, "coo_array"), v[0] * DENSE), "csc"), COMPLEX),
        gives(lambda v, join=join: join([assemble(v, "lil_matrix")], dtype=complex), VALUES),
    )
RECORDS["sparse.block_diag"].append(
    gives(lambda k: sparse.block_diag([2 * k, assemble(k * VALUES)]), 0.5)
)
for name in ("bmat", "block_array"):
    join = getattr(sparse, name)
    record(
        f"sparse.{name}",
        gives(lambda v, join=join: join([[assemble(v), None], [DENSE, assemble(v).T]]), VALUES),
        gives(lambda v, join=join: join([[assemble(v, "dia_array")]], format="csr"), VALUES),
    )
record("sparse.find", case(lambda v: sparse.find(assemble(v, "coo_matrix")), VALUES + 3))


def imul(a, b):
    a *= b
    return a


def itruediv(a, b):
    a /= b
    return a


def iadd(a, b):
    a += b
    return a


def isub(a, b):
    a -= b
    return a


def assigned(a, b):
    a[1, 2] = b[0]
    a[2, :] = b
    a[[0, 3], [0, 1]] += b[2:]
    return a


def with_diagonal(a, b):
    a.setdiag(b, 1)
    return a


SCALAR, ARRAY, MATRIX = [(float, 0.7)], [(None, DENSE)], [(assemble, VALUES)]
FACTORS = [(None, VECTOR), (None, WIDE), (None, VECTOR * 1j), *MATRIX]
OPERANDS = {
    # With a constant matrix: the call, the operands, and the classes that have their own method.
    "__add__": (lambda a, b: a + b, ARRAY + MATRIX, "csr_array dok_array"),
    "__radd__": (lambda a, b: b + a, ARRAY, "csr_array dok_array"),
    "__sub__": (lambda a, b: a - b, MATRIX + ARRAY, "csr_array"),
    "__rsub__": (lambda a, b: b - a, ARRAY, "csr_array"),
    "__mul__": (lambda a, b: a * b, SCALAR + FACTORS[:1], "csr_array csr_matrix"),
    "__rmul__": (lambda a, b: b * a, SCALAR + FACTORS[:1], "csr_array csr_matrix"),
    "__matmul__": (lambda a, b: a @ b, FACTORS, "csr_array"),
    "__rmatmul__": (lambda a, b: b @ a, ARRAY + FACTORS[:1], "csr_array"),
    "__truediv__": (lambda a, b: a / b, SCALAR, "csr_array lil_array dok_array"),
    "__pow__": (lambda a, b: a**b, SCALAR, "csr_array"),
    "__iadd__": (iadd, MATRIX + ARRAY, "lil_array"),
    "__isub__": (isub, MATRIX, "lil_array"),
    "__imul__": (imul, SCALAR, "csr_array lil_array dok_array"),
    "__itruediv__": (itruediv, SCALAR, "csr_array lil_array dok_array"),
    "__setitem__": (assigned, FACTORS[:1], "csr_array csc_array lil_array dok_array"),
    "setdiag": (with_diagonal, SCALAR + FACTORS[:1], "csr_array"),
    "dot": (lambda a, b: a.dot(b), FACTORS[:1] + MATRIX + SCALAR, "csr_array coo_array"),
    "multiply": (lambda a, b: a.multiply(b), ARRAY + MATRIX, "csr_array coo_array dia_array"),
    "power": (
        lambda a, b: a.power(b),
        SCALAR,
        "csr_array lil_array",
    ),
    "maximum": (lambda a, b: a.maximum(b), ARRAY, "csr_array coo_array"),
    "minimum": (lambda a, b: a.minimum(b), ARRAY, "csr_array coo_array"),
}


def with_constant(call, kind, make, value):
    return gives(lambda x: call(constant(kind), x if make is None else make(x)), value)


for name, (call, operands, kinds) in OPERANDS.items():
    for kind in kinds.split():
        record(f"sparse.{kind}.{name}", *(with_constant(call, kind, *each) for each in operands))
