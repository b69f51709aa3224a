"""Arrays go into other libraries, and their results come back."""

import copy
import os
import pickle
import weakref

import numpy
import pytest
import scipy

import arrayx as ax
from checks import close, run_python, same

PLAIN = numpy.random.default_rng(0).normal(size=(30, 3))

DTYPES = ["d", ">i4", "U3", "S2", "M8[s]", "m8[D]", "O", "V8", "T", "i4,f8", "e", "G"]
DTYPES += [
    numpy.dtype("i1,f8", align=True),
    numpy.dtype({"names": ["a"], "formats": ["i4"], "offsets": [4], "itemsize": 16}),
    numpy.dtype([(("title", "a"), "i4")]),
    numpy.dtype("d", metadata={"unit": "m"}),
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_numpy_sees_the_same_memory_and_dtype(dtype):
    a = ax.zeros((2, 3), dtype)[:, ::-1]
    plain = numpy.asarray(a)
    assert type(plain) is numpy.ndarray and ax.shares_memory(plain, a)
    assert plain.dtype == numpy.dtype(dtype) and plain.dtype.metadata == numpy.dtype(dtype).metadata


def test_exports_share_memory():
    a = ax.zeros(3)
    memoryview(a)[0] = 1
    imports = [numpy.from_dlpack(a), ax.from_dlpack(a)]
    # An older NumPy makes every DLPack import read-only.
    is_writable = numpy.from_dlpack(numpy.zeros(1)).flags.writeable
    for index, imported in enumerate(imports, 1):
        assert imported.flags.writeable == is_writable
        (imported if is_writable else a)[index] = index + 1
    assert a.tolist() == imports[0].tolist() == imports[1].tolist() == [1, 2, 3]
    assert a.__array_interface__["data"][0] == a.ctypes.data


@pytest.mark.parametrize("dtype", ["d", "M8[s]"])
def test_resize_refuses_to_move_exported_memory(dtype):
    a = ax.zeros(3, dtype)
    a.resize(5)
    exported = numpy.asarray(a)
    with pytest.raises(ValueError, match="cannot resize"):
        a.resize(1000)
    assert exported.shape == a.shape == (5,)


def test_copies_and_pickles():
    a = ax.arange(6, dtype=ax.float32).reshape(2, 3).T
    pickles = [pickle.loads(pickle.dumps(a, protocol)) for protocol in range(2, 6)]
    for clone in (copy.copy(a), copy.deepcopy(a), *pickles):
        same(clone, numpy.asarray(a))
        assert not ax.shares_memory(clone, a) and clone.flags.writeable
    assert weakref.ref(a)() is a


def test_numpy_functions_give_numpy_arrays_and_ufuncs_give_ours():
    a = ax.array(PLAIN)
    assert type(numpy.concatenate([a, a])) is type(numpy.mean(a, 0)) is numpy.ndarray
    assert type(numpy.sin(a)) is type(PLAIN + a) is type(numpy.add.reduce(a)) is ax.ndarray
    assert type(numpy.zeros(2, like=a)) is ax.ndarray
    target = alias = PLAIN.copy()
    target += a
    assert target is alias


def test_scipy():
    from scipy import integrate, linalg, ndimage, optimize, signal, sparse, special, stats

    def program(np):
        x = np.array(PLAIN)
        return [
            optimize.minimize(lambda p: np.sum((p - x[0]) ** 2), np.zeros(3), method="L-BFGS-B").x,
            optimize.least_squares(lambda p: np.exp(p) - 2, np.zeros(2)).x,
            integrate.solve_ivp(lambda t, y: -np.sin(y), (0, 1), x[0]).y,
            linalg.expm(x[:3]),
            ndimage.gaussian_filter(x, 1),
            signal.lfilter(np.ones(2), 1, x[:, 0]),
            special.erf(x),
            stats.ttest_ind(x[:, 0], x[:, 1]).pvalue,
            stats.norm.rvs(size=3, random_state=np.random.default_rng(0)),
            x @ sparse.csr_array(x[:3]),
            sparse.csr_matrix(x) @ x[0],
        ]

    for got, want in zip(program(ax), program(numpy), strict=True):
        close(got, want)


def test_pandas():
    import pandas

    def program(np):
        x, keys = np.array(PLAIN), np.arange(30) % 3
        frame = pandas.DataFrame(x, columns=list("abc"))
        frame["key"] = keys
        return [
            frame[x[:, 0] > 0],
            frame.loc[keys == 1, "a"],
            frame.iloc[keys],
            frame.groupby(keys).mean(),
            frame.groupby("key").sum(),
            np.sqrt(np.abs(frame)),
            x[:, 0] * frame["b"],
            frame.apply(np.exp),
            pandas.Series(pandas.unique(keys)),
            pandas.Series(pandas.factorize(keys)[0]),
            pandas.Series(np.where(frame["a"] > 0, 1, 0)),
            frame["key"].isin(keys[:2]),
            pandas.Series(x[:, 0], index=keys).loc[1],
            pandas.Series(x[:, 0], pandas.DatetimeIndex(keys.astype("M8[D]"))).resample("D").sum(),
            pandas.Series(pandas.cut(x[:, 0], np.linspace(-3, 3, 4)).codes),
        ]

    for got, want in zip(program(ax), program(numpy), strict=True):
        assert type(got) is type(want) and got.equals(want)


def test_matplotlib_and_pillow():
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from PIL import Image

    def picture(np):
        x, canvas = np.array(PLAIN), FigureCanvasAgg(Figure(figsize=(4, 2)))
        lines, image, bars = canvas.figure.subplots(1, 3)
        lines.plot(x[:, 0], x[:, 1])
        lines.scatter(x[:, 0], x[:, 1], c=x[:, 2])
        image.imshow(x)
        image.contour(x)
        bars.hist(x[:, 0], np.linspace(-3, 3, 7))
        canvas.draw()
        pixels = np.asarray(canvas.buffer_rgba())
        return [np.asarray(Image.fromarray(view)) for view in (pixels, pixels[::2, :, :3])]

    same(picture(ax), picture(numpy))


def test_xarray_and_dask():
    import dask.array
    import xarray

    x = ax.array(PLAIN)
    labelled = xarray.DataArray(x, dims=("time", "axis"), coords={"time": ax.arange(30)})
    close(ax.asarray((ax.sin(labelled) + x).mean("time")), (numpy.sin(PLAIN) + PLAIN).mean(0))
    close(labelled.sel(time=ax.array([1, 2])).values, PLAIN[1:3])
    lazy = dask.array.from_array(x, chunks=7)
    assert isinstance(ax.sum(lazy + x, axis=0), dask.array.Array)
    close(ax.asarray(ax.sum(lazy + x, axis=0)), 2 * PLAIN.sum(0))


def test_scikit_learn():
    from sklearn import cluster, ensemble, linear_model, model_selection

    def program(np):
        x = np.array(PLAIN)
        y = (x[:, 0] > 0).astype(int)
        forest = ensemble.RandomForestClassifier(5, random_state=np.random.RandomState(0))
        return [
            linear_model.LogisticRegression().fit(x, y).predict_proba(x),
            forest.fit(x, y).predict(x),
            cluster.KMeans(2, random_state=np.random.RandomState(0)).fit(x).cluster_centers_,
            *model_selection.train_test_split(x, y, random_state=0),
            model_selection.cross_val_score(linear_model.Ridge(), x, x[:, 0], cv=3),
        ]

    for got, want in zip(program(ax), program(numpy), strict=True):
        close(got, want)


def test_scipy_and_scikit_learn_under_array_api_dispatch():
    code = """
        import numpy, sklearn, arrayx
        from scipy import cluster, fft, signal, special, stats
        from sklearn import decomposition, discriminant_analysis, linear_model
        from sklearn import metrics, preprocessing

        sklearn.set_config(array_api_dispatch=True)

        def program(np):
            x = np.asarray(numpy.random.default_rng(0).normal(size=(40, 4)))
            y = (x[:, 0] > 0).astype(int) + (x[:, 1] > 0)
            return [
                decomposition.PCA(2, svd_solver="full").fit_transform(x),
                discriminant_analysis.LinearDiscriminantAnalysis().fit(x, y).predict_proba(x),
                linear_model.Ridge(solver="svd").fit(x, x[:, 0]).predict(x),
                preprocessing.MinMaxScaler().fit_transform(x),
                preprocessing.LabelEncoder().fit_transform(y),
                metrics.pairwise.rbf_kernel(x),
                fft.rfft(x),
                special.logsumexp(x, axis=0),
                stats.zscore(x),
                stats.ttest_ind(x[:20], x[20:]).pvalue,
                stats.pearsonr(x[:, 0], x[:, 1]).pvalue,
                stats.describe(x).skewness,
                signal.fftconvolve(x, x[:3]),
                cluster.vq.whiten(x),
                metrics.r2_score(x[:, 0], x[:, 1]),
                metrics.accuracy_score(y, y[::-1]),
            ]

        ours = program(arrayx)
        for got, want in zip(ours, program(numpy), strict=True):
            numpy.testing.assert_allclose(numpy.asarray(got), want, rtol=1e-9, atol=1e-12)
        print(sum(type(result) is arrayx.ndarray for result in ours))
    """
    # An older SciPy takes the arrays for NumPy's, which leaves scikit-learn's six results.
    least = 13 if numpy.lib.NumpyVersion(scipy.__version__) >= "1.17.0" else 6
    assert int(run_python(code, env=os.environ | {"SCIPY_ARRAY_API": "1"})) >= least
