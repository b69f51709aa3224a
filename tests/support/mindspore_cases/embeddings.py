"""Embeddings, in matrices and in tables."""

import functools
import tempfile

import numpy

import arrayx as ax

from ._declaring import F, array, cases, judged, normal, refuses, torch

MATRIX = {"ids": array([[3, 0, 3], [1, 3, 0]], "i8"), "w": normal(4, 2)}
cases(
    "Embedding",
    """f(ids, w); f(ids.astype('i4'), w.astype('f2')); f(ids[0, 0, ...], w); f(ids[:0], w)
    f(ids, w, 0); f(ids, w, -1); f(ids, w, scale_grad_by_freq=True)
    f(ids, w, max_norm=1.0); f(ids, w, 1, 0.5, 1.0, True)""",
    pytorch=lambda *given: F.embedding(*given),
    **MATRIX,
)


def dense_backward(grad, ids, count, padding_idx, by_frequency):
    padding = -1 if padding_idx is None else padding_idx % count
    return torch.ops.aten.embedding_dense_backward(grad, ids, count, padding, by_frequency)


cases(
    "EmbeddingDenseBackward",
    """f(t, ids, 4); f(t, ids, 5, 0); f(t, ids, 4, -1); f(t, ids, 4, None, True)
    f(t.astype('f2'), ids.astype('i4'), 4); f(v, ids[0, 0, ...], 4); f(t[:0], ids[:0], 2)""",
    pytorch=dense_backward,
    differentiate=False,
    **MATRIX,
)
refuses("Embedding", "input", "f(ids + 1, w); f(-ids, w); f(ids + 1, w, max_norm=0.1)", **MATRIX)
refuses("Embedding", "padding_idx", "f(ids, w, 4, 0.1)", **MATRIX)
refuses("Embedding", "weight", "f(ids, t); f(ids % 2, i, max_norm=1.0)", **MATRIX)
refuses("EmbeddingDenseBackward", "indices", "f(t, ids, 3); f(t, -ids, 4)", **MATRIX)
refuses("EmbeddingDenseBackward", "grad", "f(x, ids, 4)", **MATRIX)


# Tables. tests/mindspore/test_mindspore_tables.py follows them over many steps.

KEYS, ROWS = [7, 0, -5], normal(3, 2)
FORMULA = "CANN's definition, as a formula"
latest = {}


def handle():
    """That of a new table, whose keys were last changed at steps 0, 1 and 2."""
    table = latest["table"] = ax.mindspore.EmbeddingTable("sample", 2)
    for step, (key, row) in enumerate(zip(KEYS, ROWS, strict=True)):
        table.insert(key, row, step)
    return table.handle


def its_name():
    handle()
    return latest["table"].name


@functools.cache
def _exports():
    place = tempfile.TemporaryDirectory()
    handle()
    latest["table"].export(place.name, 3)
    return place


TABLES = {
    "handle": handle,
    "its_name": its_name,
    "folder": lambda: _exports().name,
    "keys": array([7, 0, 9, 7, -5], "i8"),
    "g": normal(5, 2),
}


def first_step(operator, numbers, formula, more=""):
    """`formula` gives the new embeddings, from the old ones and the sums of their gradients."""

    def judge(result, var_handle, grad, keys, mask_zero, **options):
        assert (result.dtype, result.shape, result) == ("i4", (), var_handle)
        frozen = [0] * mask_zero[0]
        for kind in ("padding_key", "completion_key"):
            frozen += options[kind] * (1 - options[f"{kind}_mask"][0])
        for key, old in zip([*KEYS, 9], [*ROWS, numpy.zeros(2)], strict=True):
            new = old if key in frozen else formula(old, grad.reshape(5, 2)[keys == key].sum(0))
            numpy.testing.assert_allclose(latest["table"].lookup(key), new, 1e-4, 1e-6)

    start = f"f(handle(), {numbers}, g, keys, {more}3, (2,)"
    calls = f"""{start}); {start.replace(" g,", " g.ravel(),")}, mask_zero=(1,), _embedding_dim=2)
    {start}, padding_key=(7,), padding_key_mask=(0,), completion_key=(-5,), _max_key_num=5)
    {start}, padding_key=(7,), completion_key=(9,), completion_key_mask=(0,))"""
    if more.startswith("array"):
        calls = f"{start}, ams_grad=(1,))"
    judged(operator, calls, judge, by=FORMULA, **TABLES)
    refuses(operator, "embedding_dim", start.replace("(2,)", "(3,))"), **TABLES)
    refuses(operator, "grad", start.replace(" g,", " g.T,") + ")", **TABLES)
    refuses(operator, "var_handle", start.replace("handle()", "-1") + ")", **TABLES)
    refuses(
        operator, "mask_zero", f"{start}, mask_zero=(2,)); {start}, mask_zero=(0, 0))", **TABLES
    )


def ftrl(w, g):
    root = numpy.sqrt(0.1 + g**2)
    z = g - w * (root - numpy.sqrt(0.1)) / 0.5
    return numpy.where(abs(z) > 0.6, (0.6 * numpy.sign(z) - z) / (root / 0.5 + 2 * 0.3), 0)


first_step("EmbeddingApplySgd", "0.5", lambda w, g: w - 0.5 * g)
first_step("EmbeddingApplyAdaGrad", "0.5", lambda w, g: w - 0.5 * g / numpy.sqrt(0.1 + g**2))
first_step("EmbeddingApplyFtrl", "0.5, -0.5, 0.6, 0.3", ftrl)
first_step(
    "EmbeddingApplyRmsprop",
    "0.5, 0.9, 0.3, 0.01",
    lambda w, g: w - 0.5 * g / numpy.sqrt(0.1 * g**2 + 0.01),
)
first_step(
    "EmbeddingApplyAdam",
    "0.8, 0.75, 0.5, 0.8, 0.75, 0.01",
    lambda w, g: w - 0.5 * 0.5 * g / (0.5 * abs(g) + 0.01),
)
ADAMW = "1, 1, 0.5, 0.2, 0.8, 0.75, 0.01"
first_step(
    "EmbeddingApplyAdamW", ADAMW, lambda w, g: 0.9 * w - 0.5 * g / (abs(g) + 0.01), more="None, "
)
first_step(
    "EmbeddingApplyAdamW",
    ADAMW,
    lambda w, g: 0.9 * w - 0.5 * g / (numpy.maximum(abs(g), 1) + 0.01),
    more="array([0.25]), ",
)


def keeps_the_recent(result, var_handle, global_step, steps_to_live):
    assert (result.dtype, result.shape, result) == ("i4", (), var_handle)
    ages = global_step - numpy.arange(3)
    want = [not steps_to_live or age <= steps_to_live for age in ages]
    assert [key in latest["table"] for key in KEYS] == want


def lists_the_rows(result, num=1, only_offset_flag=None, **_):
    want = [array(KEYS, "i8"), array([0, 1, 2], "i4")]
    want += [] if only_offset_flag is None else [ROWS.ravel() * (not only_offset_flag)]
    for got, part in zip(result, [x for x in want for _ in range(num)], strict=True):
        numpy.testing.assert_array_equal(got, part, strict=True)


def counts_the_keys(result, embedding_dim, **_):
    numpy.testing.assert_array_equal(result, array([3] * len(embedding_dim), "i8"), strict=True)


for operator, calls, judge in [
    ("TableEvict", "f(handle(), 4, 3); f(handle(), 9); f(handle(), 9, 1)", keeps_the_recent),
    ("FeatureMappingFind", "f([its_name()], 3); f([its_name()] * 2, (3, 3), 2)", lists_the_rows),
    (
        "FeatureMappingFileSize",
        "f(folder(), 'sample', 3, (2,)); f(folder(), ['sample'] * 2, 3, (2, 2), False)",
        counts_the_keys,
    ),
    (
        "FeatureMappingImport",
        """f(folder(), 'sample', array([3], 'i8'), 3, (2,))
        f(folder(), ['sample'] * 2, (3, 3), 3, (2, 2), False, 2)""",
        lists_the_rows,
    ),
]:
    judged(f"Embedding{operator}", calls, judge, by="the keys that were put in", **TABLES)

refuses("EmbeddingTableEvict", "steps_to_live", "f(handle(), 4, -1)", **TABLES)
refuses("EmbeddingFeatureMappingFind", "table_name", "f('absent', 3)")
refuses("EmbeddingFeatureMappingFind", "feature_size", "f(its_name(), 2)", **TABLES)
refuses("EmbeddingFeatureMappingFind", "num", "f(its_name(), 3, 2)", **TABLES)
refuses("EmbeddingFeatureMappingFileSize", "embedding_dim", "f(folder(), 'sample', 3, 4)", **TABLES)
refuses("EmbeddingFeatureMappingImport", "feature_size", "f(folder(), 'sample', 4, 3, 2)", **TABLES)
