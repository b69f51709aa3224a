"""Across an exit, no effect is lost or repeated, and no check is dropped on a false belief."""

import math

import pytest
import scipy.linalg

import arrayx as np
from loop_checks import compiles, each_call_compiles, is_right, leaves, machine_code


def squared_after_a_write(counter, x):
    counter[0] += 1
    return x * x


def first_rows(counter, table, count):
    counter[0] += 1
    return table[: count[0]]


def written_and_left(a):
    a[0] += 1
    if a[0] > 0:
        str(a[0])
    return 1


def appended_and_left(items):
    items.append(1)
    str(items)
    items.append(2)
    return items


@leaves
def test_a_helper_runs_once_though_its_result_is_a_big_integer():
    counter, large = np.zeros(1), np.array([2**40])
    for i in range(3):
        result = squared_after_a_write(counter, int(large[0]) + i)
    return counter, result


@leaves
def test_a_statement_of_several_loops_is_not_run_again_for_the_next_ones_check():
    a, b, c, factors = np.zeros((2, 7)), np.zeros(6), np.ones(6), np.array([0, 1, 2**40])
    for i in range(3):
        k = int(factors[i])
        a[:, 1:] += 1
        b[:] = c * float(k * k)
    return a, b


@leaves
def test_an_empty_iterable_is_computed_once():
    counter, table, count = np.zeros(1), np.ones((5, 3)), np.array([0])
    for _ in range(2):
        total = 0
        for row in first_rows(counter, table, count):
            total = total + row * 2
    return counter, total


@leaves
def test_a_starred_operand_keeps_the_items_that_it_had():
    a = np.zeros(2)
    for _ in range(2):
        found = (*a, written_and_left(a))
    return found


@leaves
def test_a_list_is_not_tested_again_after_it_has_grown():
    items = []
    for _ in range(1):
        found = len(items or appended_and_left(items))
    return items, found


@is_right
def test_a_reversed_list_that_shrinks():
    items, seen = list(range(10)), []
    for _ in range(1):
        for x in reversed(items):
            seen.append(x)
            if x % 2:
                items.remove(x)
    return seen


@compiles
def test_a_call_that_is_never_reached_is_never_made():
    flags, total = np.zeros(4, bool), 0
    for i in range(4):
        total += math.factorial(10**9) % 7 if flags[i] else i
    return total


@is_right
def test_a_function_that_overwrites_its_argument_runs_once():
    matrix = np.asfortranarray([[2.0, 1.0], [0.0, 4.0]])
    for x in np.ones(1):
        if x:
            inverse = scipy.linalg.inv(matrix, True)
    return inverse


@compiles
def test_a_table_of_lists():
    table = [[0] * 20 for _ in range(20)]
    for i in range(1, 20):
        for j in range(1, 20):
            table[i][j] = max(table[i - 1][j], table[i][j - 1]) + (i % 3 == j % 4)
    return table


@compiles
def test_a_diagonal_is_a_read_only_view():
    a = np.eye(3)
    for _ in range(2):
        diagonal = np.diag(a)
        a += 1
    return diagonal, diagonal.flags.writeable


def sum_of_rows(rows):
    total = 0.0
    for row in rows:
        total = total + np.sum(row)
    return total


@each_call_compiles
def test_one_loop_over_an_array_and_over_other_iterables(jit):
    a = np.arange(6.0).reshape(2, 3)
    return [jit(sum_of_rows)(rows) for rows in (a, [a, a + 1], iter(a), a)]


def test_the_bounds_of_a_loop_say_nothing_where_it_does_not_run():
    def pick(table, b, starts, flags):
        for _ in range(1):
            k = int(starts[0]) & 0xFFFFFFFF
            if flags[0]:
                total = 0
                for i in range(k, 4):
                    total = total + table[i]
                return total
            return b[k]

    with machine_code(exits=True), pytest.raises(IndexError, match="index 20"):
        np.jit(pick)(np.ones((5, 3)), np.arange(40.0)[:5], np.array([20]), np.array([False]))


@leaves
def test_a_modulus_of_more_than_64_bits():
    found = []
    for i in range(3):
        if i:
            found.append(-i % 10**25)
    return found
