"""Files are NumPy's formats, and bad input is refused."""

import io
import pickle

import numpy
import pytest

import arrayx as ax
from checks import outcome, same

VALUES = numpy.arange(6.0).reshape(2, 3)


def test_npy_and_npz_both_ways(tmp_path):
    ax.save(tmp_path / "ours.npy", ax.array(VALUES).T)
    numpy.testing.assert_array_equal(numpy.load(tmp_path / "ours.npy"), VALUES.T)
    same(ax.load(tmp_path / "ours.npy"), VALUES.T)
    ax.savez_compressed(tmp_path / "many.npz", ax.array(VALUES), named=ax.arange(2))
    with ax.load(tmp_path / "many.npz") as archive:
        same([archive["arr_0"], dict(archive)["named"]], [VALUES, numpy.arange(2)])


def test_memory_mapping(tmp_path):
    numpy.save(tmp_path / "a.npy", VALUES)
    mapped = ax.load(tmp_path / "a.npy", mmap_mode="r+")
    ax.asarray(mapped)[0] += ax.ones(3)
    mapped.flush()
    assert numpy.load(tmp_path / "a.npy")[0].tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="read-only"):
        ax.asarray(ax.load(tmp_path / "a.npy", mmap_mode="r"))[0] = 1.0


def test_text():
    text = io.StringIO()
    ax.savetxt(text, ax.array(VALUES), delimiter=",")
    same(ax.loadtxt(io.StringIO(text.getvalue()), delimiter=","), VALUES)
    same(ax.genfromtxt(io.StringIO("1,,3"), delimiter=","), numpy.array([1, numpy.nan, 3]))


TABLE = "12.5,3,Zürich\n7.25,4,Genève\n"
AS_SAVED = {
    "plain": TABLE.encode(),
    "byte-order mark": TABLE.encode("utf-8-sig"),
    "CRLF": TABLE.replace("\n", "\r\n").encode(),
    "semicolons": TABLE.replace(",", ";").encode(),
    "blank rows": TABLE.replace("\n", "\n\n").encode(),
    "empty cells": (TABLE + ",,\n").encode(),
    "accents from Windows": TABLE.encode("cp1252"),
}
READERS = {
    "loadtxt": lambda np, path: np.loadtxt(path, delimiter=",", usecols=(0, 1)),
    "loadtxt of text": lambda np, path: np.loadtxt(path, str, delimiter=","),
    "genfromtxt": lambda np, path: np.genfromtxt(path, delimiter=","),
    "genfromtxt of records": lambda np, path: np.genfromtxt(path, None, delimiter=","),
    "fromfile": lambda np, path: np.fromfile(path, sep=",", count=2),
    "fromstring": lambda np, path: np.fromstring(path.read_bytes(), sep=",", count=2),
    "fromregex": lambda np, path: np.fromregex(path, r"(\d+),(\w+)\n", "i8,U9"),
}


@pytest.mark.portable
@pytest.mark.parametrize("reader", READERS)
def test_text_as_people_save_it_gives_numpys_result_or_error(reader, tmp_path):
    path = tmp_path / "table.csv"
    for form, data in AS_SAVED.items():
        path.write_bytes(data)
        got, got_warnings = outcome(READERS[reader], ax, path)
        want, want_warnings = outcome(READERS[reader], numpy, path)
        assert got_warnings == want_warnings, form
        if isinstance(want, type):
            assert got is want, form
        else:
            assert type(got) is ax.ndarray and got.dtype == want.dtype, form
            assert repr(got.tolist()) == repr(want.tolist()), form  # records may hold NaN


@pytest.mark.portable
@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("byte-order mark", {"encoding": "utf-8-sig"}),
        ("CRLF", {}),
        ("semicolons", {"delimiter": ";"}),
        ("blank rows", {}),
        ("accents from Windows", {"encoding": "cp1252"}),
    ],
)
def test_text_as_people_save_it_is_read_and_written_back(form, options, tmp_path, chosen_device):
    path, options = tmp_path / "table.csv", {"delimiter": ",", "encoding": "utf-8"} | options
    path.write_bytes(AS_SAVED[form])
    for read in (ax.loadtxt, ax.genfromtxt):
        numbers, records = read(path, usecols=(0, 1), **options), read(path, "f8,i8,U9", **options)
        assert numbers.tolist() == [[12.5, 3], [7.25, 4]] and numbers.device == chosen_device
        assert records.tolist() == [(12.5, 3, "Zürich"), (7.25, 4, "Genève")]
    ax.savetxt(path, numbers, header="Zürich", newline="\r\n", **options)
    assert ax.loadtxt(path, **options).tolist() == [[12.5, 3], [7.25, 4]]


def test_damaged_and_pickled_files_are_refused():
    good, pickled = io.BytesIO(), io.BytesIO()
    ax.save(good, VALUES)
    ax.save(pickled, ax.array([None]))
    whole = good.getvalue()
    for data in (whole[:-8], whole[:20], whole.replace(b"shape", b"shope"), pickled.getvalue()):
        with pytest.raises(ValueError):
            ax.load(io.BytesIO(data))


def test_a_pickle_names_only_lasting_things():
    named = []

    class Spy(pickle.Unpickler):
        def find_class(self, module, name):
            named.append((module, name))
            return super().find_class(module, name)

    same(Spy(io.BytesIO(pickle.dumps(ax.array(VALUES)))).load(), VALUES)
    assert [name for name in named if not name[0].startswith("numpy")] == [("arrayx", "asarray")]


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: ax.empty(2**57),
        lambda: ax.ones((2**28, 2**29)),
        lambda: ax.broadcast_to(1.0, (2**28, 2**29)) + 1,
        lambda: ax.broadcast_to(1.0, (2**28, 2**29)).copy(),
    ],
)
def test_impossible_allocation(allocate):
    with pytest.raises(MemoryError):
        allocate()


def test_list_that_contains_itself():
    endless = [ax.ones(2)]
    endless += [endless]
    with pytest.raises(ValueError):
        ax.array(endless)
