"""The manual's longer programs compute what it says that they do."""

import re

import numpy

import arrayx as ax
from checks import close, same
from folders import ROOT


def test_dask_computes_in_arrayx_chunks(tmp_path, monkeypatch):
    import dask.array

    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs" / "distributed.md").read_text()
    (snippet,) = [x for x in re.findall(r"(?s)```python\n(.*?)```", manual) if "dask" in x]
    exec(snippet, scope := {})
    x, data = scope["x"], numpy.load("samples.npy")
    assert x.numblocks[0] > 1
    same(x.blocks[1].compute(), data[10_000:20_000])
    assert type((dask.array.sin(x) * 2).blocks[0].compute()) is ax.ndarray
    close(scope["spread"], data.std(0))
    close(scope["gradient"], 2 * data.T @ (data @ numpy.ones(3)))
    close((x.T @ x).compute(), data.T @ data)
    close(x.rechunk(7_000)[::-3].cumsum(0).compute(), data[::-3].cumsum(0))
    smooth = x.map_overlap(lambda chunk: ax.roll(chunk, 1, 0), depth={0: 1}, boundary="periodic")
    close(smooth.compute(), numpy.roll(data, 1, 0))


def test_attention_and_experts():
    manual = (ROOT / "docs" / "large-models.md").read_text()
    scope = {}
    exec("\n".join(re.findall("```python\n(.*?)```", manual, re.DOTALL)), scope)
    close(scope["out"], numpy.repeat(scope["v"], 4, 1), 1e-6)
    tokens, w1, w2, weights, experts = (
        numpy.asarray(scope[name]) for name in "tokens w1 w2 weights experts".split()
    )
    each = [[numpy.maximum(x @ w1[e], 0) @ w2[e] for e in experts[t]] for t, x in enumerate(tokens)]
    close(scope["mixed"], (weights[..., None] * each).sum(1))
