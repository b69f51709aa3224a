"""Files are NumPy's formats, and bad input is refused."""

import io
import pickle

import numpy
import pytest

import arrayx as ax
from checks import same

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
