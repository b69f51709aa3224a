"""One record for each numeric row: calls of it, in which `f` is the row.

The free names are the arrays of `SAMPLES`, and the floating ones are differentiated and mapped.
A record that starts with "C " is run again with complex values in place of `a`, `b`, `v` and so on.
"""

from __future__ import annotations

from typing import Any

import numpy

from .distributed_records import DISTRIBUTED_RECORDS
from .mindspore_records import MINDSPORE_RECORDS
from .nn_records import NN_RECORDS
from .tensor_records import TENSOR_RECORDS

_rng = numpy.random.default_rng(0)

GENERAL: dict[str, tuple[int, ...]] = {
    "a": (3, 4),
    "b": (3, 4),
    "v": (4,),
    "w": (4,),
    "u": (3,),
    "t": (2, 3, 4),
    "s": (),
}
GENERAL |= {"m": (3, 3), "n": (3, 3), "stack": (2, 3, 3), "long": (7,)}
SAMPLES: dict[str, Any] = {
    name: numpy.asarray(_rng.normal(size=shape)) for name, shape in GENERAL.items()
}
IMAGINARY = {name: _rng.normal(size=shape) for name, shape in GENERAL.items()}
SAMPLES |= {
    "p": _rng.uniform(0.2, 0.8, (3, 4)),  # positive, and below 1
    "q": _rng.uniform(0.2, 0.8, 4),
    "up": numpy.array([-1.5, -0.2, 0.6, 1.7]),  # ascending
}
CONSTANTS: dict[str, Any] = {
    "i": numpy.array([2, 0, 2, -1]),
    "rows": numpy.array([[0, 2, 2, 1]]),
    "mask": _rng.random((3, 4)) < 0.5,
    "holes": numpy.where([[0, 1, 0, 0], [0, 0, 0, 0], [1, 0, 1, 0]], numpy.nan, 0.0),
    "I": 4 * numpy.eye(3),
}


def each(names: str, record: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), record)


_REDUCING = "f(t); f(t, 1); f(t, (0, 2), keepdims=True)"
_QUANTILES = "f(a, [0.3 * K, K], 1); f(t, 0.4 * K, (0, 2), keepdims=True); f(v, q * K)"
_QUANTILES += "; f(a, 0.4 * K, 1, method='hazen'); f(a, 0.4 * K, 0, method='nearest')"
_QUANTILES += "; f(v, 0.6 * K, method='inverted_cdf', weights=[1, 3, 1, 2])"

RECORDS = {
    **MINDSPORE_RECORDS,
    **NN_RECORDS,
    **TENSOR_RECORDS,
    **DISTRIBUTED_RECORDS,
    # Ufuncs
    **each(
        """negative positive absolute sign conjugate reciprocal square exp exp2 expm1 sin cos tan
        arctan sinh cosh tanh arcsinh""",
        "C f(a); f(s)",
    ),
    **each("sqrt log log2 log10 log1p arcsin arccos arctanh", "C f(p + 0.1 * a * 0.1)"),
    **each(
        "fabs cbrt floor ceil trunc rint spacing deg2rad radians rad2deg degrees modf frexp", "f(a)"
    ),
    "rounded_scale": "f(a, b)",
    "tanh_slope": "f(a, p)",
    "arccosh": "C f(2 + p + 0.1 * a)",
    **each(
        "add subtract multiply divide", "C f(a, v); f(2, a); f(s, p); f(a, b, out=a, where=mask)"
    ),
    **each("maximum minimum", "C f(a, v); f(a, 0); f(a, a)"),
    **each("fmax fmin", "f(a, v); f(a + holes, b)"),
    **each("hypot arctan2 logaddexp logaddexp2 copysign nextafter", "f(a, v); f(1.5, a)"),
    **each("remainder fmod floor_divide divmod", "f(3 * a, q); f(2.5, q)"),
    **each("power float_power", "C f(p + 0.1 * a, v); f(a, 3); f(2, a); f(a, i); a ** 2; p ** 0.5"),
    "heaviside": "f(a, v); f(i, v)",
    "ldexp": "f(a, i)",
    "matmul": """C f(m, a); f(a, v); f(u, a); f(v, w); f(stack, a); f(m, t); f(t, v); f(u, t)
        f(stack, t); f(I, a); f(m, I); f(I, u); f(u, I)
        f(t, m, axes=[(2, 1), (1, 0), (0, 2)]); f(a, u, axes=[(1, 0), 0, 0])""",
    "matvec": "C f(t, v); f(t, u, axes=[(0, 1), 0, 0])",
    "vecmat": "C f(u, t)",
    "vecdot": "C f(a, v); f(a, b, axis=0); f(v, w); f(a, m[:, :1], axes=[0, 0])",
    "ufunc.reduce": """np.add.reduce(a); np.maximum.reduce(a, 1); np.hypot.reduce(t, (0, 1))
        np.subtract.reduce(a, 1); np.logaddexp.reduce(a, 1, keepdims=True, where=mask)""",
    "ufunc.accumulate": "np.multiply.accumulate(a); np.maximum.accumulate(a, 1)",
    "ufunc.reduceat": "np.add.reduceat(a, [0, 2, 1], 1)",
    "ufunc.outer": "C np.multiply.outer(u, a); np.add.outer(u, v, out=a, where=mask)",
    "ufunc.at": """C np.add.at(u, i, v); np.subtract.at(a, (0, i), s); np.multiply.at(u, i, v)
        np.sin.at(u, i)""",
    # Creation
    "array": "C f(a); f([[s, 1], [2 * s, v[0]]]); f([v, w], ndmin=3); f(a.T, order='C')",
    **each(
        "asarray asanyarray asarray_chkfinite ascontiguousarray asfortranarray", "f(a.T); f([s, 2])"
    ),
    "require": "f(a.T, None, ['C', 'W'])",
    "copy": "C f(a.T); f(a, 'F')",
    "astype": "f(a, complex); f(a, int)",
    "full": "C f((2, 4), v)",
    "full_like": "f(a, s)",
    **each("zeros_like ones_like", "f(a) * a"),
    "empty_like": "f(a).size * s",
    "arange": "f(0.1 * s, 3.5, q[0] * 0.1 + 1)",
    "linspace": "C f(s, v, 4); f(0, s, 3, False, True); f(u, 1, 5, axis=1)",
    "logspace": "f(s, v, 3, base=q[0])",
    "geomspace": "f(q[0], q + 1, 4)",
    "meshgrid": "f(u, v, w); f(u, v, sparse=True, indexing='ij')",
    "kaiser": "f(5, q[0])",
    # Shapes
    "reshape": "C f(a, (2, -1)); f(a.T, -1); f(a, (2, 6), order='F'); f(s, 1)",
    "ravel": "f(a.T); f(a.T, 'K'); f(a[:, 0]); f(a, 'F')",
    **each("transpose matrix_transpose fliplr flipud rot90 linalg.matrix_transpose", "f(t)"),
    **each("diagonal linalg.diagonal", "f(t); f(a, offset=1)"),
    **each("real imag", "C f(a); f(s)"),
    **each("swapaxes moveaxis rollaxis", "f(t, 2, 0)"),
    **each("flip expand_dims", "f(t, (0, 2))"),
    "squeeze": "f(t[:1]); f(v[:1])",
    **each("atleast_1d atleast_2d atleast_3d", "f(s); f(v, a)"),
    "broadcast_to": "C f(v, (2, 3, 4)); f(s, 2)",
    "broadcast_arrays": "f(u[:, None], v)",
    "lib.stride_tricks.sliding_window_view": "f(long, 3); f(a.T, (2, 2)); f(long, 3)[[0, 1]]",
    "lib.stride_tricks.as_strided": "f(long * 1, (3, 3), (2 * long.itemsize, long.itemsize))",
    # Joining
    "concatenate": "C f([a, b, v[None]]); f((a, I), 1); f([a, u, s], None)",
    "stack": "f([a, b], -1); f([s, 1.0])",
    "unstack": "f(a, axis=1); f(v)",
    **each("vstack row_stack hstack dstack column_stack", "f([a, b]); f([v, w])"),
    "block": "f([[m, a], [u, v]]); f([s, v])",
    "append": "f(a, v); f(a, b, 0)",
    "insert": "f(a, 1, u, 1); f(v, [0, 2], s)",
    "delete": "f(a, [0, 2], 1); f(a, slice(3)); f(a, 1, 0)",
    **each("split array_split hsplit vsplit dsplit", "f(t, [1])"),
    "tile": "f(a, (2, 1, 2)); f(a, 2)",
    "repeat": "f(a, 2); f(a, [1, 0, 2], 0); f(a, 2, 1)",
    "resize": "f(v, (3, 3))",
    "roll": "f(a, 5); f(t, (1, -1), (0, 2))",
    "pad": """f(a, 1); f(a, ((1, 0), (2, 1)), constant_values=((1, 2), (3, 4)))
        f(v, 1, constant_values=s); f(s, 1)
        f(a, 5, 'reflect'); f(a, 2, 'edge'); f(v, 6, 'wrap'); f(a, (1, 4), 'symmetric')
        f(v, (5, 2), 'reflect', reflect_type='odd'); f(v, (2, 7), 'symmetric', reflect_type='odd')
        f(a, 2, 'linear_ramp', end_values=(1, -2)); f(a, 1, 'mean', stat_length=2)
        f(a, 1, 'maximum'); f(a, 1, 'median')""",
    "trim_zeros": "f(long * [0, 0, 1, 0, 1, 1, 0]); f(v * [0, 1, 1, 0], 'b')",
    # Indexing
    "getitem": """C a[1]; a[1, 2]; a[::-1, None, 1:3]; a[i]; a[:, i]; a[i, i]; a[mask]
        a[a.real > 0].sum()
        t[0, :, i]; t[..., i]; t[:, rows, i]; t[:, mask]; a[True]; a[[]]; a[rows, None, i]; s[None]
        a[np.argmax(u.real)]; a[np.argmax(u.real), 1]; a[:, np.argsort(v.real)]; a.flat[[1, 7]]""",
    "setitem": """C put(a, 1, v); put(a, (1, 2), s); put(a, S[1:], a[:-1]); put(u, i, v)
        put(a, mask, s)
        put(a, a.real > 0, 0); put(a, S[:, i], b); put(t, S[0, :, i], a.T); put(a, S[::-1], a)
        put(a, np.argmax(u.real), v); put(a, a.real > 0, b[a.real > 0]); put(a, ..., v[None, None])
        put(np.zeros((4, 3), a.dtype).T, S[1:], a[:2]); put(a, S[:, np.argsort(v.real)], b)""",
    "take": "f(a, i); f(a, rows, 1); f(v, [5, -7], mode='wrap'); f(v, 9, mode='clip')",
    "take_along_axis": "f(a, rows, 0); f(a, np.argsort(b), 1); f(a, i, None)",
    "choose": "f(rows, [v, w, s]); f(i, [v, w], mode='wrap')",
    "compress": "f([1, 0, 1], a, 1)",
    "extract": "f(mask, a)",
    "select": "f([a > 0, mask], [a, v], s)",
    "where": "C f(mask, a, v); f(a.real > 0, a, 0); f(s.real > 0, s, 1)",
    "piecewise": "f(a, [a > 0, mask], [np.sin, s, lambda x: x * x])",
    "copyto": "f(a, v); f(a, b, where=mask)",
    "put": "f(a, [0, -1, 5], v[:2]); f(a.T, 13, s, mode='wrap')",
    "put_along_axis": "f(a, rows, v, 0)",
    **each("putmask place", "f(a, mask, u)"),
    "fill_diagonal": "f(a, u); f(a.T, s, wrap=True)",
    **each("diag diagflat tril triu", "f(a, 1); f(v, -1)"),
    "apply_along_axis": "f(np.sum, 1, t); f(lambda r: np.outer(r, r), 1, t)",
    "apply_over_axes": "f(np.sum, t, [0, 2])",
    # Reductions and statistics
    **each("sum prod", f"C {_REDUCING}; f(a, 0, where=mask, initial=s); f(s); f(a[:0])"),
    **each(
        "max min amax amin", f"{_REDUCING}; f(a, 0, where=mask, initial=0.1); f(a[:0], initial=1)"
    ),
    "ptp": _REDUCING,
    "median": f"C {_REDUCING}",
    "mean": f"C {_REDUCING}; f(a, 1, where=mask | (i > 0))",
    **each("var std", f"C {_REDUCING}; f(a, 0, ddof=1); f(a, where=mask); f(a, 0, mean=v[None])"),
    **each("trace linalg.trace", "C f(t); f(a, offset=1)"),
    **each("cumsum cumprod", "C f(a); f(t, 1); f(v * [1, 0, 1, 1])"),
    **each("cumulative_sum cumulative_prod", "f(v); f(a, axis=1, include_initial=True)"),
    "average": "f(a, 0, returned=True); f(a, 1, q, True); f(a, weights=p)",
    **each("quantile nanquantile", _QUANTILES.replace("K", "1")),
    **each("percentile nanpercentile", _QUANTILES.replace("K", "100")),
    "cov": """C f(a); f(v, w); f(a, rowvar=False, bias=True)
        f(a, fweights=[1, 2, 1, 3], aweights=q)""",
    "corrcoef": "f(a); f(v, w)",
    "bincount": "f([0, 2, 2, 1], v, 4)",
    "histogram": "f(a, 3, weights=p); f(a, up, density=True); f(a, 2, (-1, 1))",
    "histogram2d": "f(v, w, 2, weights=q); f(v, w, [up, 2], density=True)",
    "histogramdd": "f(a.T, 2, weights=q)",
    "histogram_bin_edges": "f(a, 3)",
    **each(
        "nansum nanprod nanmax nanmin nanmean nanvar nanstd nanmedian nancumsum nancumprod",
        "f(a + holes); f(a + holes, 1)",
    ),
    # Sorting and sets
    "sort": "C f(a); f(a, 0); f(a, None)",
    "sort_complex": "C f(v)",
    "partition": "f(long, 3)[3]; np.sort(f(long, 3)[:3]); f(a, 1, 0)",
    "unique": "f(v[i]); f(v[i], True, True, True); f(a[i], axis=0)",
    **each("unique_counts unique_inverse unique_all", "f(v[i])"),
    "unique_values": "np.sort(f(v[i]))",
    **each("intersect1d union1d setdiff1d setxor1d", "f(long[:4], long[2:])"),
    # Other pointwise functions
    "clip": "f(a, -q, q); f(a, None, 0.3); f(a, min=s); f(a, 0, q, b, where=mask)",
    **each("round around fix", "f(a)"),
    "angle": "C f(a); f(a, True)",
    "sinc": "f(a); f(0.01 * a)",
    "i0": "f(a)",
    "nan_to_num": "C f(a + holes, nan=2); f(a, False)",
    "real_if_close": "C f(a)",
    # Products
    "dot": "C f(a, v); f(s, a); f(m, t); f(v, w)",
    "vdot": "C f(a, b)",
    "inner": "C f(t, a); f(v, w)",
    **each("outer linalg.outer", "C f(u, v)"),
    **each("tensordot linalg.tensordot", "C f(t, a); f(t, a, axes=([1], [0])); f(u, v, axes=0)"),
    "einsum": """C f('ij,kj', a, b); f('bii->bi', stack); f('ii', m); f('...j,j->...', t, v)
        f('ij->', a)
        f('ij,jk,kl->li', m, n, a); f('bij,bjk->bik', stack, t); f('i,j', u, v)
        f('ij,ij->j', a[:1], b)
        f(a, [0, 1], v, [1], [0]); f(',i', s, v); f('...i,...i->...i', t, a)""",
    "kron": "f(a, v); f(u, m)",
    **each("cross linalg.cross", "C f(m, u); f(m, n, axis=0)"),
    # Calculus and polynomials
    "diff": "f(a); f(a, 2, 0, prepend=s, append=b)",
    "ediff1d": "f(a, s, u)",
    "gradient": "f(a); f(a, q[0], axis=0); f(a, up, axis=1, edge_order=2)",
    "trapezoid": "f(a); f(a, up); f(a, dx=s, axis=0); f(a, b, axis=0)",
    "unwrap": "f(4 * a); f(a, axis=0, period=1.5)",
    "interp": "f(2 * a, up, v); f(2 * long, up, v, s, 3); f(a, up, v, period=2.3); f(s, up, v)",
    **each(
        "convolve correlate",
        "C f(long, v); f(v, long, 'same'); f(long, v, 'same'); f(u, v, 'full')",
    ),
    "polyval": "C f(u, a); f(v, s)",
    **each("polyadd polysub polymul polydiv", "f(v, u)"),
    "polyder": "f(v, 2)",
    "polyint": "f(v); f(v, 2, u[:2])",
    "polyfit": "f(up, v, 2); f(up, a.T, 1, w=q, cov=True); f(up, v, 1, full=True)",
    "poly": "C f(u); f(m)",
    "roots": "np.sort(f(np.poly(up))); abs(f(v)).sum()",
    "vander": "f(v); f(u, 5, True)",
    # Fourier transforms
    **each(
        "fft.fft fft.ifft fft.irfft fft.hfft",
        "C f(a); f(a, 5, 0, 'ortho'); f(long, 4, norm='forward')",
    ),
    **each("fft.rfft fft.ihfft", "f(a); f(a, 5, 0, 'ortho'); f(long, norm='forward')"),
    **each(
        "fft.fft2 fft.ifft2 fft.irfft2 fft.fftn fft.ifftn fft.irfftn",
        "C f(t); f(t, (3, 5), (0, 2))",
    ),
    **each("fft.rfft2 fft.rfftn", "f(t); f(t, (3, 5), (0, 2))"),
    **each("fft.fftshift fft.ifftshift", "f(t); f(a, 0)"),
    **each("fft.fftfreq fft.rfftfreq", "f(5, q[0])"),
    # Linear algebra
    "linalg.cholesky": "C f(m + 2 * I); f(stack + 2 * I, upper=True)",
    "linalg.qr": "C f(stack); f(a); f(a.T); f(a.T, 'r'); abs(f(a.T, 'complete')[0])",
    "linalg.svd": """C f(t, compute_uv=False); abs(f(m)[0]); abs(f(a)[2]); abs(f(a.T)[0])
        f(a, False)[0] @ f(a, False)[2]; f(a.T, False)[0] @ f(a.T, False)[2]
        f(m, hermitian=True)[1]""",
    "linalg.svdvals": "C f(a)",
    "linalg.eig": "C f(m)[0]; f(m)[1] ** 2; f(m + m.T)[0]",
    "linalg.eigvals": "C f(stack)",
    "linalg.eigh": "C f(stack)[0]; abs(f(m, 'U')[1]); f(m)[1][:, :1] @ f(m)[1][:, :1].T.conj()",
    "linalg.eigvalsh": "C f(m)",
    **each("linalg.det linalg.slogdet linalg.inv", "C f(m + I); f(stack + I)"),
    "linalg.pinv": "C f(a); f(t.mT); f(m + I, hermitian=True); f(np.outer(u, v), 1e-4); f(t, 0.6)",
    "linalg.solve": "C f(m + I, u); f(stack + I, a); f(m + I, t); f(stack + I, u)",
    "linalg.lstsq": "C f(a.T, v); f(a, m)",
    "linalg.tensorinv": "f((m + I).reshape(3, 1, 3), 1)",
    "linalg.tensorsolve": "f((m + I).reshape(3, 3, 1), u)",
    "linalg.norm": """C f(t); f(v, 1); f(a, 3, 1); f(v, np.inf); f(v, -np.inf); f(v, 0); f(a, 'nuc')
        f(a, 2); f(a, -1); f(t, np.inf, (2, 0), True)""",
    "linalg.vector_norm": "f(t); f(t, axis=(0, 1), ord=1.5)",
    "linalg.matrix_norm": "f(t); f(t, ord=1, keepdims=True)",
    "linalg.cond": "f(a); f(m + I, 1)",
    "linalg.matrix_power": "C f(stack, 5); f(m + I, -2); f(m, 0)",
    "linalg.multi_dot": "f([u, m, a, v])",
    "linalg.matmul": "f(m, a)",
    "linalg.vecdot": "f(a, b)",
    "linalg.solve_triangular": """C f(m + I, u); f(m + I, a, 'C', True)
        f(m, a, 1, unit_diagonal=True)""",
    "linalg.cho_solve": "C f((m + I, True), u); f((m + I, False), a)",
    "linalg.expm": "C f(m); f(stack)",
    # Methods with rows of their own
    "ndarray.reshape": "a.reshape(4, 3); a.T.reshape(-1)",
    "ndarray.transpose": "t.transpose(1, 0, 2); t.transpose()",
    "ndarray.flatten": "a.T.flatten()",
    "ndarray.copy": "a.T.copy()",
    "ndarray.astype": "a.astype(complex, 'F')",
    "ndarray.to_device": "a.to_device(a.device)",
    "ndarray.conjugate": "C a.conjugate()",
    "ndarray.conj": "C a.conj()",
    "ndarray.clip": "a.clip(-q, q); a.clip(max=0); a.clip(0, q, out=b, where=mask)",
    "ndarray.compress": "a.compress([1, 0, 1], 0)",
    "ndarray.fill": "a[1].fill(s)",
    "ndarray.sort": "a.sort(0)",
    "ndarray.partition": "u.partition(1)",
    "ndarray.view": "a.copy().view((a * 1j).dtype); (a * 1j).view((a * 1.0).dtype)",
    # Special functions
    **each(
        "special.erf special.erfc special.erfcx special.ndtr special.log_ndtr",
        "C f(a)",
    ),
    **each("special.gamma special.loggamma", "f(1 + p)"),
    **each("special.expit special.log_expit special.i0 special.i1 special.i0e special.i1e", "f(a)"),
    **each(
        """special.erfinv special.erfcinv special.gammaln special.gammasgn special.psi
        special.logit special.entr special.ndtri""",
        "f(p)",
    ),
    **each(
        "special.beta special.betaln special.xlogy special.xlog1py special.rel_entr special.kl_div",
        "f(p, q)",
    ),
    **each("special.gammainc special.gammaincc", "f(q, 3 * p)"),
    **each("special.betainc special.betaincc", "f(q, 1 + q, p)"),
    "special.stdtr": "f(3 * p, a)",
    **each("special.iv special.ive", "f(1.5, p)"),
    "special.rgamma": "f(a); f(q - 1.5)",
    "special.polygamma": "f(1, p + 1); f([0, 1, 2, 3], q + 1)",
    "special.multigammaln": "f(p + 2, 3)",
    "special.logsumexp": """f(a); f(t, (0, 2), keepdims=True); f(a, 1, p)
        f(a, 0, b, return_sign=True)""",
    **each("special.softmax special.log_softmax", "f(a); f(a, 1)"),
    # Rows with no floating result, which must still batch
    **each("all any count_nonzero", "f(a > 0); f(a > 0, 1, keepdims=True)"),
    **each("argmax argmin nanargmax nanargmin", "f(a); f(a, 0); f(a, keepdims=True)"),
    "argsort": "f(a); f(a, None, stable=True)",
    **each("isreal iscomplex", "C f(a)"),
    **each("isposinf isneginf isnan isinf isfinite signbit logical_not", "f(a)"),
    **each("isclose allclose array_equal array_equiv isin less greater equal", "f(a, a); f(a, b)"),
    **each("searchsorted digitize", "f(up, up + 0.3); f(i[1:3], up[1:3])"),
    **each("nonzero flatnonzero argwhere lexsort linalg.matrix_rank", "f(a)"),
}
