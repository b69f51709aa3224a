"""Which results share memory with their input, and what a write through one does."""

import numpy
import pytest

import arrayx as ax
from arrayx import mindspore as ms

VIEWS = {
    "Reshape": lambda x: ms.Reshape(x, (3, 2)),
    "Transpose": lambda x: ms.Transpose(x, (1, 0)),
    "BroadcastTo": lambda x: ms.BroadcastTo(x, (1, 2, 3)),
    "Diagonal": lambda x: ms.Diagonal(x, 1),
    "AsStrided": lambda x: ms.AsStrided(x, (2,), (4,), 1),
    "SelectExtView": lambda x: ms.SelectExtView(x[1], 0, 2),
    "UnstackExtView": lambda x: ms.UnstackExtView(x[1])[0],
    "StridedSlice": lambda x: ms.StridedSlice(x, (0, 1), (2, 3), (1, 2)),
    "Chunk": lambda x: ms.Chunk(x, 2, 1)[1],
}


def counting():
    return ax.arange(1.0, 7.0).reshape(2, 3)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_write_through_a_view_reaches_the_input(view):
    def cleared(x):
        x = x.copy()
        ms.InplaceZero(view(x))
        return x

    x = counting()
    is_kept = ~numpy.isin(x, view(x))
    for run in (cleared, ax.jit(cleared)):
        numpy.testing.assert_array_equal(run(x), x * is_kept)
    numpy.testing.assert_array_equal(ax.grad(lambda x: cleared(x).sum())(x), is_kept)
    numpy.testing.assert_array_equal(ax.vmap(cleared)(ax.stack([x, -x], -1).T.mT)[1], -x * is_kept)


def test_these_are_copies_as_in_mindspore():
    x = counting()
    assert not ax.shares_memory(x, ms.Reshape(x.T, (3, 2, 1)))
    assert not ax.shares_memory(x, ms.StridedSlice(x, (0,), (1,), (1,), begin_mask=1))
    assert not ax.shares_memory(x, ms.Contiguous(x.T))


def test_a_view_that_repeats_or_is_of_a_read_only_array_is_read_only():
    repeated = ms.BroadcastTo(counting(), (2, 2, 3))
    for view in (repeated, ms.Diagonal(repeated), ms.BroadcastTo(repeated, (1, 2, 2, 3))):
        with pytest.raises(ValueError, match="InplaceZero: input is written, but is read-only"):
            ms.InplaceZero(view)


def test_as_strided_counts_in_the_array_that_its_input_is_a_view_of():
    x = counting()
    for view in (x[1], x.T, x[:, ::2]):
        assert ms.AsStrided(view, (3,), (2,), 1).tolist() == [2, 4, 6]
        with pytest.raises(ValueError, match="reach elements 2 to 6"):
            ms.AsStrided(view, (3,), (2,), 2)


def test_as_strided_stays_within_what_it_was_given_of_numpys_memory():
    x = numpy.arange(9.0)[1::3]
    assert ms.AsStrided(x, (2,), (2,)).tolist() == [1, 7]
    with pytest.raises(ValueError, match="memory of input has 3"):
        ms.AsStrided(x, (4,), (1,))


def test_as_strided_of_another_layout_is_a_read_only_copy():
    result = ms.AsStrided(ax.asfortranarray(counting()), (3,), (1,))
    assert result.tolist() == [1, 2, 3]
    assert not result.flags.writeable


def test_no_gradient_flows_through_later_uses_of_a_stopped_array():
    def loss(x):
        y = 2 * x
        before = y.sum()
        ms.InplaceStopGradient(y)
        return before + (y * x).sum()

    numpy.testing.assert_array_equal(ax.grad(loss)(counting()), 2 + 2 * counting())


def test_the_last_of_repeated_indices_stays_whatever_their_layout():
    index, src = ax.array([1, 1, 0])[::-1], ax.array([9.0, 8.0, 7.0])[::-1]
    assert ms.Scatter(ax.zeros(2), 0, index, src).tolist() == [7, 9]


def test_empty_takes_a_device():
    x = ms.Empty((2,), device="pretend:0")
    assert x.device == ms.EmptyLike(x).device == ms.NewZeros(x, (1,)).device == "pretend:0"
    assert ms.EmptyLike(x, device="CPU").device == "cpu"
