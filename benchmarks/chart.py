"""Draws docs/performance.svg from the tables of workloads in docs/performance.md."""

import re
import statistics
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
# For each row of the chart, the heading of a table's first column and of the column to show.
ROWS = {
    "Small arrays, against NumPy": ("Small arrays", "NumPy"),
    "Large arrays, against NumPy": ("Large arrays", "NumPy"),
    "against the fastest eager peer": ("Large arrays", "Fastest eager peer"),
    "Small gradients, against PyTorch or autograd": ("Small arrays", "Gradient"),
    "Large gradients, against PyTorch or autograd": ("Large arrays", "Gradient"),
    "jit, against jax.jit": ("Under jit", "jax.jit"),
    "jit gradients, against jax.jit or PyTorch": ("Large gradients", "Faster of that and PyTorch"),
    "Loop gradients, against jax.jit": ("Loop gradients", "JAX"),
    "Networks under jit, against eager PyTorch": ("Network", "With jit"),
    "without jit": ("Network", "Without"),
}
GAIN, LOSS = "#1f6fb2", "#c8372d"


def ratios_in(page: str, title: str, column: str) -> dict[str, float]:
    """The ratio of each workload in one column."""
    for table in re.findall(r"(?m)(?:^\|.*\n)+", page.replace("`", "")):
        head, _, *rows = (re.split(r" *\| *", line)[1:-1] for line in table.splitlines())
        if head[0] == title:
            cells = {re.split(r":| \(", row[0])[0]: row[head.index(column)] for row in rows}
            return {name: float(cell[:-1]) for name, cell in cells.items() if cell[:1].isdigit()}
    raise ValueError(f"{PAGE.name} has no table of {title}")


def main() -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "arrayx", "font.size": 9})
    figure = Figure(figsize=(9, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Times as fast; a bar is the geometric mean")
    for place, source in enumerate(ROWS.values()):
        ratios = ratios_in(PAGE.read_text(), *source)
        colours = [LOSS if ratio < 1 else GAIN for ratio in ratios.values()]
        axes.scatter(list(ratios.values()), [place] * len(ratios), c=colours, alpha=0.7, lw=0)
        axes.vlines(statistics.geometric_mean(ratios.values()), place - 0.3, place + 0.3, "black")
        lowest = min(ratios, key=ratios.__getitem__)
        axes.text(ratios[lowest] / 1.05, place, lowest, ha="right", va="center", size=7, c="0.35")
    axes.axvline(1, color="0.6", zorder=0)
    ticks = [0.25, 0.5, 1, 2, 4, 8, 16, 32]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(ROWS)), list(ROWS))
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
