"""Clean the log of some cheap air sensors, summarise it, and calibrate it against a reference."""

import io

import numpy as np

STATIONS = ["Zürich", "Genève", "Bern", "Lugano"]


def messy_log(count=60, seed=3):
    """The text of a CSV file with gaps, sentinels, spikes, stray spaces and repeated rows."""
    rng = np.random.default_rng(seed)
    days = np.datetime64("2024-01-15") + rng.integers(0, 70, count).astype("timedelta64[D]")
    names = rng.choice(STATIONS, count)
    truth = rng.lognormal(2.5, 0.4, count)
    humidity = rng.uniform(30, 90, count)
    raw = 1.3 * truth * (1 + 0.004 * humidity) + rng.normal(2, 0.5, count)
    raw[rng.choice(count, 3, replace=False)] *= 25
    lines = ["Date, Station, Raw PM, Humidity, Reference", "# exported by the logger"]
    for i, (day, name) in enumerate(zip(days, names, strict=True)):
        cells = [f"{value:.3f}" for value in (raw[i], humidity[i], truth[i])]
        if i % 7 == 3:
            cells[i % 2] = ["", "N/A", "-999"][i % 3]
        lines.append(",".join([str(day), f" {name.upper()} " if i % 5 == 0 else name, *cells]))
    return "\n".join([*lines, "", *lines[4:7]])


def read(text):
    table = np.genfromtxt(
        io.StringIO(text),
        delimiter=",",
        names=True,
        dtype=["datetime64[D]", "U12", float, float, float],
        case_sensitive="lower",
        missing_values="N/A",
    )
    table["station"] = np.char.capitalize(np.char.strip(table["station"]))
    _, first = np.unique(table[["date", "station", "reference"]], return_index=True)
    table = np.sort(table[first], order=["station", "date"])
    values = np.column_stack([table[name] for name in ("raw_pm", "humidity", "reference")])
    values[values == -999] = np.nan
    return table, values


def group_means(values, group):
    present = ~np.isnan(values)
    totals = np.zeros((group.max() + 1, values.shape[1]))
    np.add.at(totals, group, np.nan_to_num(values))
    counts = np.stack([np.bincount(group, weights=column) for column in present.T], axis=1)
    return totals / np.maximum(counts, 1)


def clean(values, group):
    """Blank the spikes, fill each gap from its station, and winsorise."""
    values = values.copy()
    centre = np.nanmedian(values, axis=0)
    spread = 1.4826 * np.nanmedian(np.abs(values - centre), axis=0)
    with np.errstate(invalid="ignore"):
        values[np.abs(values - centre) > 6 * spread] = np.nan
    rows, columns = np.where(np.isnan(values))
    values[rows, columns] = group_means(values, group)[group[rows], columns]
    low, high = np.percentile(values, [5, 95], axis=0)
    return np.clip(values, low, high)


def forward_fill(series):
    last = np.where(np.isnan(series), 0, np.arange(len(series)))
    np.maximum.accumulate(last, out=last)
    return series[last]


def summarise(table, values, group):
    months, month = np.unique(table["date"].astype("datetime64[M]"), return_inverse=True)
    crossed = np.zeros((group.max() + 1, len(months)), dtype=int)
    np.add.at(crossed, (group, month), 1)
    starts = np.flatnonzero(np.r_[True, np.diff(group) != 0])
    raw = values[:, 0]
    band = np.searchsorted(np.quantile(raw, [0.25, 0.5, 0.75]), raw, side="right")
    weekend = ~np.is_busday(table["date"])
    return {
        "months": np.datetime_as_string(months),
        "crossed": crossed,
        "peaks": np.maximum.reduceat(raw, starts),
        "medians": np.array([np.median(part) for part in np.split(raw, starts[1:])]),
        "bands": np.array(["low", "fair", "poor", "bad"])[band],
        "histogram": np.histogram(raw, bins=6)[0],
        "weekend excess": raw[weekend].mean() - raw[~weekend].mean(),
        "in Bern": np.count_nonzero(table["station"] == "Bern"),
        "longest gap": np.diff(np.unique(table["date"])).max() / np.timedelta64(1, "D"),
        "rolling": np.convolve(raw, np.ones(5) / 5, mode="valid"),
        "correlation": np.corrcoef(values, rowvar=False),
    }


def calibration_loss(parameters, values, group):
    """A robust misfit of gain, growth with humidity, and an offset for each station."""
    raw, humidity, reference = clean(values, group).T
    gain, growth, offsets = parameters[0], parameters[1], parameters[2:]
    wetness = (humidity - humidity.mean()) / humidity.std(ddof=1)
    residual = gain * (raw - offsets[group]) / np.exp(growth * wetness) - reference
    misfit = np.average(np.sqrt(1 + residual**2) - 1, weights=1 / reference)
    return misfit + 0.01 * np.var(offsets)


def problem():
    table, values = read(messy_log())
    stations, group = np.unique(table["station"], return_inverse=True)
    return np.r_[0.6, 0.05, np.linspace(1, 2, len(stations))], values, group


def main():
    table, _ = read(messy_log())
    parameters, values, group = problem()
    cleaned = clean(values, group)
    saved = io.StringIO()
    np.savetxt(saved, cleaned, fmt="%.4f", delimiter=";", header="raw;humidity;reference")
    return summarise(table, cleaned, group) | {
        "missing": np.isnan(values).sum(axis=0),
        "filled": forward_fill(values[:, 1]),
        "saved": np.loadtxt(saved.getvalue().splitlines(), delimiter=";"),
        "loss": calibration_loss(parameters, values, group),
    }
