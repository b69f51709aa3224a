"""A new result is contiguous and fills its memory, as in MindSpore."""

import arrayx as ax
from arrayx import mindspore as ms


def test_a_result_is_contiguous_whatever_its_operands_are():
    x = ax.arange(6.0).reshape(2, 3).T
    total = ms.Add(x, x)
    assert total.flags.c_contiguous
    assert total.tolist() == [[0, 6], [2, 8], [4, 10]]
