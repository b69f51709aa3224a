"""Calls that are checked for their values alone: rows with no derivative, edges and errors."""

from __future__ import annotations

from .mindspore_records import MINDSPORE_VALUE_RECORDS
from .nn_records import spatial
from .records import each

_SINGULAR = "f(m * 0); f(m[:0, :0]); f(a)"

VALUE_RECORDS = {
    **MINDSPORE_VALUE_RECORDS,
    # Private primitives
    **spatial.PRIMITIVE_RECORDS,
    "prims.where": "C f(mask, a, v); f(mask, 1, a); f(a, b, True)",
    "prims.round": "C f(a, decimals=0); f(a, decimals=2); f(a, decimals=-1)",
    "snapshot": "C f(a)",
    "transfer": "C np.asarray(a, device='cpu').tolist()",
    **each(
        "reduce_sum reduce_prod reduce_max reduce_min",
        """C f(t, axes=(0, 2), keepdims=False); f(t, axes=(1,), keepdims=True)
        f(a, axes=(), keepdims=False); f(a[:0], axes=(0,), keepdims=False)
        f(a[:0], axes=(1,), keepdims=False); f(a, axes=(0, 1), keepdims=False)""",
    ),
    **each("scan_sum scan_prod", "C f(t, axis=1); f(v, axis=0); f(a[:0], axis=1)"),
    **each(
        "prims.argmax prims.argmin",
        """C f(t, axis=1, keepdims=False); f(a[:, i], axis=1, keepdims=True)
        f(long, axis=0, keepdims=False); f(a[:0], axis=0, keepdims=False)""",
    ),
    "prims.argsort": """C f(t, axis=1, kind=None, stable=True)
        f(np.tile(long, 9), axis=0, kind='stable', stable=None)""",
    "prims.argpartition": "long[f(long, axis=0, kth=3)[3]]; f(long, axis=0, kth=7)",
    "prims.correlate": "C f(long, u, mode='valid'); f(v, v, mode='same'); f(long, v, mode='full')",
    "cast_product": """C f(m, a, dtype=a.dtype); f(stack, t, dtype=np.result_type(t, 'f4'))
        f(t, v, dtype=t.dtype); f(u, a, dtype=a.dtype); f(a[:0].T, a[:0], dtype=a.dtype)""",
    "gather": "C f(a, i); f(t, i[1:2], i); f(a, i + 1); f(a, i - 3); f(a, i[:0])",
    "store": """C f(a, v, mode=0); f(a.T, u, mode=0); f(u, v, i, mode=0); f(a, v, i, mode=1)
        f(u, v, i + 1, mode=0); f(a, u, mode=0); f(a[:, ::2], s, i, mode=1)""",
    **each("dft inverse_dft", "C f(t, axis=1, norm='backward'); f(long, axis=0, norm='ortho')"),
    "real_dft": "f(t, axis=2, norm='backward'); f(long, axis=0, norm='forward')",
    "inverse_real_dft": "C f(t, n=6, axis=2, norm='backward'); f(v, n=7, axis=0, norm='ortho')",
    "matrix_solve": "C f(m + I, a); f(stack + I, a); f(m * 0, a); f(m, a.T)",
    "triangular_solve": "C f(m + I, a, lower=True); f(stack + I, t, lower=False)",
    **each(
        "matrix_inverse determinant log_determinant adjugate",
        "C f(m + I); f(stack + I); f(m * 0)",
    ),
    "lower_cholesky": "C f(m @ m.T.conj() + I); f(m @ m.T.conj() - 400 * I)",
    "qr_factors": """C np.matmul(*f(t, mode='reduced')); abs(f(a.T, mode='complete')[1])
        abs(f(a.T, mode='reduced')[0])""",
    "svd_factors": "C f(t, full=False)[1]; abs(f(a, full=True)[2]); abs(f(a.T, full=False)[0])",
    "hermitian_eigen": "C f(stack + stack.mT.conj())[0]; abs(f(m + m.T.conj())[1])",
    "eigen": "C np.sort(abs(f(stack)[0]))",
    "pseudo_inverse": "C f(t, np.full((1, 1), 1e-5))",
    "matrix_exponential": "C f(stack / 4); f(m * 0)",
    "special.psi_derivative": "f(1, p + 1); f(abs(i), q + 1)",
    "isnat": "f(a)",
    # Casts, views, writes and errors
    "astype": """C f(abs(a), 'i1'); f(abs(a), 'u2'); f(a, 'i4'); f(abs(a), 'u8'); f(a, 'i8')
        f(a, bool); f(a, 'f2'); f(a, 'f4'); f(a, 'f8'); f(a, 'c8'); f(i * 1000, 'i1')
        f(i.astype('i4') * 3000, 'i1'); f(i, 'u4'); f(mask, 'f4')""",
    "getitem": """a[3]; a[i + 1]; a[:, i - 4]; t[i, 0]; a[i, i[:3]]; a[mask.T]; a[::-1, ::-2][i]
        np.broadcast_to(v, (3, 4))[i, i]; a[i.astype('i1')]; a[abs(i).astype('u8')]""",
    "setitem": """put(a, i + 1, 0); put(u, np.tile(i, 7), np.tile(long, 4)); put(a, 0, u)
        put(a[::-1, ::-2], i, v[:, None]); put(a, S[:, 1:], a[:, :-1]); put(a, ..., -0.0)
        put(np.broadcast_to(v, (3, 4)), 0, 1); put(m, ..., m.T)""",
    "matmul": "f(a, a); f(a[:0].T, a[:0]); f(t[None, :, None], t.mT); f(mask, mask.T); f(s, a)",
    **each("linalg.inv linalg.cholesky linalg.det", _SINGULAR),
    **each(
        "sum max mean any", "f(a[:0], 1); f(a, 2); f(t.reshape((1, 2, 1, 3, 1, 2, 2, 1, 1)), 3)"
    ),
    "clip": "f(a, -0.5, 1); f(a, 1, 0)",
    "linalg.eigvalsh": "f(stack)",
    # Creation
    "empty": "f((2, 3), 'i2', 'F').strides; f(0).shape; f(-1)",
    **each("zeros ones", "f((2, 3)); f(3, bool); f((), complex); f((2, 0), 'u2'); f(2, 'f4', 'F')"),
    "full": "f((2, 3), 1.5, 'f4'); f(2, True); f(2, -0.0); f(3, 2**63)",
    "arange": "f(5); f(7, -3, -2); f(3, 3); f(2, 9, 3, dtype='f4'); f(0, 1, 0.3); f(0, 1, 0)",
    **each("eye tri", "f(3); f(2, 4, 1, 'f4'); f(3, k=-1, dtype=bool); f(0)"),
    **each("identity bartlett blackman hamming hanning diag_indices", "f(4)"),
    **each("tril_indices triu_indices", "f(3, 1)"),
    **each("diag_indices_from tril_indices_from triu_indices_from", "f(m)"),
    "indices": "f((2, 3))",
    "mask_indices": "f(3, np.triu)",
    # Routines
    **each("nonzero flatnonzero argwhere", "f(mask); f(a * 0); f(t > 0); f(a[:0]); f(s)"),
    "ix_": "f(i, i[:2])",
    "ravel_multi_index": "f((abs(i), abs(i)), (3, 4))",
    "unravel_index": "f(abs(i) * 5, (3, 4)); f(i, (3, 4))",
    "argpartition": "long[f(long, 3)[3]]",
    "searchsorted": "f(np.sort(long), a); f(np.sort(long), long, 'right'); f(np.sort(v), s)",
    "isin": "f(a, a[1]); f(a, v[:0], invert=True); f(i, [2, 5])",
    "lexsort": "f((v, i))",
    "packbits": "f(mask)",
    "unpackbits": "f(abs(i).astype('u1'))",
    "ndarray.byteswap": "i.byteswap()",
    # Rows that belong on the host
    **each("shape ndim size isfortran iscomplexobj isrealobj isscalar iterable", "C f(a)"),
    **each("result_type common_type", "f(a, i)"),
    "can_cast": "f(a, 'f4')",
    "min_scalar_type": "f(s)",
    **each("shares_memory may_share_memory", "f(a, b); f(a, a.T); f(long[::2], long[1::2])"),
    **each("array2string array_repr array_str", "f(a)"),
    "einsum_path": "f('ij,jk', m, a)[0]",
    "fromfunction": "f(lambda r, c: r + c, (2, 3))",
    "fromiter": "f(iter(v.tolist()), float)",
    "frombuffer": "f(v.tobytes(), v.dtype)",
    "from_dlpack": "C f(a)",
    "fromstring": "f('1 2', sep=' ')",
    "fromfile": "reread(lambda file: f(file, v.dtype), v.tobytes())",
    "fromregex": "f(written(np.savetxt, i), '(.+)', [('x', float)]).tolist()",
    "load": "f(written(np.save, a))",
    **each("save savetxt", "written(f, a).read()"),
    **each("savez savez_compressed", "np.load(written(f, x=a))['x']"),
    **each("loadtxt genfromtxt", "f(written(np.savetxt, a))"),
    "datetime_as_string": "f(np.datetime64('2024-02-29'))",
    "is_busday": "f('2024-02-29')",
    "busday_offset": "f('2024-02-29', i).tolist()",
    "busday_count": "f('2024-02-01', '2024-03-01')",
    "ndarray.getfield": "i.getfield('i1')",
    "ndarray.setfield": "i.setfield(3, 'i1')",
    "ndarray.setflags": "a.setflags(write=False) or a.flags.writeable",
    "ndarray.item": "a.item(5)",
    "ndarray.tolist": "a.tolist()",
    "ndarray.tobytes": "a.tobytes()",
    "ndarray.tofile": "written(a.tofile).read()",
    "ndarray.dump": "np.load(written(a.dump), allow_pickle=True)",
    "ndarray.dumps": "np.load(written(lambda file: file.write(a.dumps())), allow_pickle=True)",
}
