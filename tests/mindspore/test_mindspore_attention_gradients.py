"""The Grad operators of attention, given what the forward saved, agree with `vjp`."""

import inspect
import tracemalloc

import numpy
import pytest

import arrayx as ax
from arrayx import mindspore as ms
from attention_loops import normal
from checks import close
from mindspore_cases import CASES

# The place of the output and of softmax_max among the results, and the bias's name.
FORWARDS = {"FlashAttentionScore": (3, 0, "real_shift"), "SpeedFusionAttention": (0, 1, "pse")}
RENAMED = {"real_shift": "pse_shift", "attn_mask": "atten_mask", "scale": "scale_value"}


@pytest.mark.parametrize("name", FORWARDS)
def test_every_case(name):
    place, saved, bias = FORWARDS[name]
    backward = getattr(ms, f"{name}Grad")
    for case in (case for case in CASES if case.name == name):
        given = case.with_defaults(case.arguments())
        names = [key for key in ("query", "key", "value", bias) if given[key] is not None]
        primals = {key: ax.array(given[key], float) for key in names}
        results = case.op(**given | primals)
        dy = normal(*results[place].shape)
        _, pull = ax.vjp(lambda x, op=case.op, given=given: op(**given | x)[place], primals)

        arguments = {RENAMED.get(key, key): x for key, x in (given | primals).items()}
        kept = results[saved], results[saved + 1], results[saved + 2], results[place]
        keys = [key for key in inspect.signature(backward).parameters if key.startswith("softmax")]
        arguments |= dict(zip([*keys, "attention_in"], kept, strict=True))
        (wanted,) = pull(dy)
        for got, key in zip(backward(dy=dy, **arguments), names, strict=False):
            close(got, wanted[key])


def test_a_ring_of_blocks_has_the_gradients_of_the_whole():
    q, k, v, dy = (ax.array(normal(4, 1, 4, seed=seed)) for seed in range(4))
    options = {"head_num": 2, "input_layout": "SBH"}
    blocks = [(k[:1], v[:1]), (k[1:], v[1:])]
    results = [ms.FlashAttentionScore(q, *block, **options) for block in blocks]
    out, top, total = ms.RingAttentionUpdate(*[each[k] for each in results for k in (3, 0, 1)])
    whole, pull = ax.vjp(lambda *x: ms.FlashAttentionScore(*x, **options)[3], q, k, v)
    close(out, whole)

    saved = {"softmax_max": top, "softmax_sum": total, "attention_in": out}
    parts = [ms.FlashAttentionScoreGrad(q, *block, dy, **saved, **options) for block in blocks]
    dq, dk, dv, _ = zip(*parts, strict=True)
    for got, want in zip((sum(dq), *map(ax.concatenate, (dk, dv))), pull(dy), strict=True):
        close(got, want)


def test_a_gradient_does_not_keep_the_scores():
    x = ax.array(normal(1, 4096, 2), "f4")
    tracemalloc.start()
    try:
        _, pull = ax.vjp(lambda x: ms.FlashAttentionScore(x, x, x, head_num=1)[3], x)
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < 4096**2 / 4 and pull(x)[0].shape == x.shape


def test_the_last_rows_of_alibi_stand_for_them_all():
    x, places = ax.array(normal(1, 1030, 1)), numpy.arange(1030)
    alibi = -0.1 * abs(places - places[:, None])[None, None]
    whole, rows = (
        ms.FlashAttentionScore(x, x, x, shift, head_num=1, sparse_mode=2)[3]
        for shift in (alibi, alibi[:, :, -1024:])
    )
    close(rows, whole)
