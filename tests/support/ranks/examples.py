"""The examples and the manual's snippets."""

import re
import runpy

import numpy

from checks import close, differences
from folders import ROOT

from .common import RANK, SIZE


def check_data_parallel():
    example = runpy.run_path(str(ROOT / "examples" / "data_parallel.py"))
    first, last = example["train"](steps=30)
    assert last < first / 2


def check_halo_exchange():
    example = runpy.run_path(str(ROOT / "examples" / "halo_exchange.py"))
    rod = numpy.random.default_rng(0).normal(size=3 * SIZE)

    def energy(u):
        for _ in range(5):
            padded = numpy.pad(u, 1)
            u = u + example["RATE"] * (padded[2:] - 2 * u + padded[:-2])
        return numpy.sum(u**2)

    own = slice(3 * RANK, 3 * RANK + 3)
    close(example["gradient"](rod[own], 5), differences(energy, rod)[own], 1e-6, 1e-8)


def check_manual():
    for snippet in re.findall(
        r"(?s)```python\n(.*?)```", (ROOT / "docs/distributed.md").read_text()
    ):
        if "dask" not in snippet:
            exec(snippet, {})
