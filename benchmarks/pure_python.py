"""Programs that use no arrays, for `redirection.py`. Prints the best time of each."""

import heapq
import math
import sys
import timeit
from collections import Counter
from collections.abc import Callable


def fibonacci(n: int = 22) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def series() -> float:
    return sum(math.sin(k) / max(k, 1) + abs(math.sqrt(k)) for k in range(10_000))


class Vector:
    def __init__(self, x: float, y: float) -> None:
        self.x, self.y = x, y

    def plus(self, other: "Vector") -> "Vector":
        return Vector(self.x + other.x, self.y + other.y)

    def scaled(self, factor: float) -> "Vector":
        return Vector(factor * self.x, factor * self.y)

    def dot(self, other: "Vector") -> float:
        return self.x * other.x + self.y * other.y


def objects() -> float:
    position, velocity = Vector(1.0, 0.0), Vector(0.0, 1.0)
    for _ in range(3_000):
        velocity = velocity.plus(position.scaled(-0.01 / position.dot(position) ** 1.5))
        position = position.plus(velocity.scaled(0.01))
    return position.x


def containers() -> int:
    seen, lengths, order, heap = set(), {}, [], []
    for k in range(10_000):
        key = k * 7919 % 1009
        seen.add(key)
        lengths[key] = lengths.get(key, 0) + 1
        order.append(key)
        heapq.heappush(heap, key)
    return len(order)


def text() -> int:
    lines = [" ".join(str(k * j % 97) for j in range(10)) for k in range(1_000)]
    return len(Counter(word.zfill(3) for line in lines for word in line.split(" ")))


def callbacks(f: Callable[[float], float] = lambda x: x * x) -> float:
    total = 0.0
    for k in range(20_000):
        total += f(k * 1e-4)
    return total


if __name__ == "__main__":
    for module in sys.argv[1:]:
        __import__(module)
    for program in (fibonacci, series, objects, containers, text, callbacks):
        print(program.__name__, min(timeit.repeat(program, number=1, repeat=40)))
