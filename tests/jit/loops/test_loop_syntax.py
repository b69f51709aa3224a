"""Python's statements, numbers and containers compile, and never leave compiled code."""

import collections
import math

import arrayx as np
from loop_checks import compiles, is_right, leaves

Point = collections.namedtuple("Point", "x y")


@compiles
def test_ranges_and_the_variables_that_they_leave():
    total, unused = 0, "before"
    for i in range(9, -4, -3):
        for j in range(i, 7, 2):
            total += i * j
        for unused in range(0):
            total += unused
    return total, i, j, unused


@compiles
def test_arrays_enumerate_zip_and_reversed():
    a, rows, total = np.arange(5.0), np.arange(8).reshape(4, 2), 0
    for k, (x, (p, q), w) in enumerate(zip(reversed(a), rows, [1, 2, 3], strict=False), 1):
        total += k * x + p * q * w
    return total, k, x, p, w


@compiles
def test_while_break_continue_and_else():
    n, steps, primes = 27, 0, 0
    while n != 1:
        n, steps = (3 * n + 1 if n % 2 else n // 2), steps + 1
        if not 2 < n < 500:
            continue
        for d in range(2, n):
            if n % d == 0:
                break
        else:
            primes += 1
    else:
        steps = -steps
    return steps, primes, d


@compiles
def test_early_return():
    a = np.arange(12).reshape(3, 4)
    for i in range(3):
        for j in range(4):
            if a[i, j] > 5:
                return i, j, a[i, j], a[i]
    return None


@compiles
def test_swaps_and_chained_assignment():
    old, new, p = np.arange(6.0), np.zeros(6), np.arange(6)
    for i in range(5):
        new[i] = last = 2 * old[i] + 1
        old, new = new, old
        p[i], p[i + 1] = p[i + 1], p[i]
        first, (second, third) = i, (last, p[i])
    return old, new, p, first, second, third


@compiles
def test_comprehensions_and_generator_expressions():
    a, total, k = np.arange(6.0), 0.0, "outer"
    for i in range(1, 5):
        squares = [a[k] ** 2 for k in range(i) if k != 2]
        total += squares[-1] + sum(x * i for x in a) + len(squares)
        total += any(x > i + 2 for x in a) + 2 * all(a[k] < 2 for k in range(i))
    return total, squares, k


@compiles
def test_new_lists():
    out = []
    for i in range(4):
        counts = [0] * (i + 2)
        counts[i] += 3
        pair = [i, 2.5]
        out.append(counts[-2] + pair[1] + len(counts))
    return out


@compiles
def test_dictionaries_with_string_keys():
    state = {"x": 1, "v": np.ones(3), "dt": 0.5}
    for i in range(4):
        step = {"size": state["dt"] * i}
        state["x"] += step["size"]
        state["v"] = state["v"] * state["x"]
    return state


@compiles
def test_namedtuples():
    p, total = Point(1.0, 2), 0
    for i in range(4):
        x, _ = p
        total += x * p.y + p[1] * i
        last = p
    return total, last


@compiles
def test_a_generator_as_the_iterator():
    def odd():
        yield from (1, 3, 5, 7, 9)

    total, items = 0, odd()
    for x in items:
        total += x * x
        if x == 5:
            break
    return total, next(items)


@compiles
def test_the_items_of_a_dictionary_as_the_iterator():
    total = 0.0
    for key, value in {1: 2.0, 3: 4.0, 5: 6.0}.items():
        total += key * value
    return total, key


@is_right
def test_a_list_that_grows_while_it_is_stepped_through():
    queue = [1]
    for x in queue:
        total = 2 * x
        if x < 20:
            queue.append(total)
    return queue


@compiles
def test_a_64_bit_multiplicative_hash():
    h = 0xCBF29CE484222325
    for byte in range(200):
        h = ((h ^ byte) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return h


@compiles
def test_splitmix_and_xorshift():
    mask, state, x = (1 << 64) - 1, 1, 88172645463325252
    for _ in range(50):
        state = (state + 0x9E3779B97F4A7C15) & mask
        z = ((state ^ (state >> 30)) * 0xBF58476D1CE4E5B9) & mask
        x ^= (x << 13) & mask
        x ^= x >> 7
        y = (z * 6364136223846793005 + 1) % 2**64
    return state, z, x, y


@leaves
def test_integers_grow_past_64_bits():
    product = 1
    for i in range(1, 30):
        product *= i
    return product


@compiles
def test_math():
    out = []
    for i in range(1, 4):
        x = i / 4
        out.append(math.sqrt(x) + math.exp(x) * math.atan2(x, 2) - math.log(x, 3) + math.pi)
        out.append(math.floor(-x) + math.ceil(x) + math.gcd(i, 6) + math.isqrt(17 * i))
        out.append(math.hypot(x, i) + math.erf(x) + math.copysign(x, -1) + math.fmod(-i, 2))
        out.append(math.isnan(x) or math.isfinite(x))
    return out


@compiles
def test_builtins():
    out = []
    for i in range(-2, 3):
        out.append((round(i + 0.5), int(-1.5 * i), divmod(i, -2), abs(i), pow(i, 2), bool(i)))
        out.append((min(i, 0.5), max(i, 0, -1), float(i), complex(i, 1), i in (0, 2)))
    return out


@compiles
def test_complex_numbers():
    z, w = 0, np.complex64(1j)
    for _ in range(6):
        z = z * z + (-0.4 + 0.6j)
        w = w / (1 + z.conjugate()) + abs(z) * z.imag
    return z, w


@compiles
def test_each_dtype_keeps_its_width():
    u8, i16, u64 = np.arange(4, dtype=np.uint8), np.ones(4, np.int16), np.ones(4, np.uint64)
    f32, flags = np.ones(4, np.float32), np.zeros(4, bool)
    for i in range(4):
        u8 += 100
        flags[i] = u8[i] > 100
        last = u8[i] + i16[i], f32[i] * 0.1, u64[i] + i16[i], u64[i] << 63, flags[i] + flags[0]
    return u8, flags, last


@leaves
def test_a_rare_print_try_and_def_do_not_lose_the_loop():
    total, log = 0, []
    for i in range(40):
        total += i
        if i == 7:
            log.append(f"{i}: {total}")
        if i == 9:
            try:
                total //= i - 9
            except ZeroDivisionError:
                continue
        if i == 11:

            def late():
                return total  # noqa: B023

        total += 1
    return log, late()


@is_right
def test_rarer_syntax_is_right_midway():
    total, table, p = 0, [[1, 2], [3, 4]], Point(0, 0)
    for i in range(40):
        total += i
        if i == 7:
            total += (twice := 2 * i) + max(k * twice for k in range(3))
        if i == 9:
            table[i % 2][0] = (lambda x, by=i: x * by)(total)
        if i == 11:
            p, (first, *rest) = Point(total, y=i), table[1]
    return total, table, p, first, rest


@leaves
def test_a_list_that_shrinks_while_it_is_stepped_through():
    items, total = list(range(20)), 0
    for x in items:
        total += x
        if x == 3:
            del items[10:]
    return total


@compiles
def test_zip_takes_no_more_from_an_iterator_than_python_does():
    items, total = iter(range(9)), 0
    for x, y in zip(items, range(3), strict=False):
        total += x * y
    return total, list(items)


@compiles
def test_compensated_summation_is_not_simplified():
    total = lost = 0.0
    for _ in range(1000):
        term = 0.1 - lost
        new = total + term
        lost, total = (new - total) - term, new
    return repr(total), repr(lost)
