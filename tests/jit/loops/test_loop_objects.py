"""Helpers, closures, methods and attributes compile into the loops that use them."""

import dataclasses
import functools
import types

import arrayx as np
from loop_checks import alike, compiles, each_call_compiles, is_right

CALLS = 0


def scaled(x, by=2.0, /, *rest, shift=1, **more):
    return x * by + shift + len(rest) + more["extra"]


def swap_rows(a, i, j):
    for k in range(a.shape[1]):
        a[i, k], a[j, k] = a[j, k], a[i, k]


def counted(x):
    global CALLS
    CALLS += 1
    return x + CALLS


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def doubled(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


@doubled
def cube(x):
    return x**3


class Spring:
    gravity = 9.8

    def __init__(self, k):
        self.__k, self.x, self.v, self.trail = k, 1, 0, np.zeros(3)

    @property
    def force(self):
        return -self.__k * self.x - self.gravity

    @staticmethod
    def half(x):
        return x / 2

    @classmethod
    def weight(cls, mass):
        return cls.gravity * mass

    def __call__(self, t):
        return self.x + self.v * t

    def step(self, dt):
        self.v += dt * self.force
        self.x += dt * self.v
        self.trail[1:] = self.trail[:-1]
        self.trail[0] = self.x

    def stiffen(self, n):
        for i in range(n):
            self.__k += i
        return self.__k


class Damped(Spring):
    gravity = 1.6

    def step(self, dt):
        super().step(dt)
        self.v *= 0.9


class Slotted:
    __slots__ = ("count", "total")


class Clamped:
    level = property(lambda self: self._level)

    @level.setter
    def level(self, value):
        self._level = min(value, 3)


@dataclasses.dataclass
class Particle:
    x: float
    v: float


@compiles
def test_defaults_keywords_and_stars():
    total = 0
    for i in range(4):
        total += scaled(i, extra=1) + scaled(*(i, 3, 4), shift=i, extra=0.5)
    return total


@compiles
def test_a_helper_that_writes_to_its_argument():
    a = np.arange(12.0).reshape(4, 3)
    for i in range(3):
        swap_rows(a, i, i + 1)
    return a


@compiles
def test_a_helper_that_writes_a_global():
    global CALLS
    CALLS = total = 0
    for i in range(4):
        total += CALLS * counted(i) + CALLS
    return total, CALLS


@compiles
def test_closures_and_lambdas():
    count, rate = 0, 0.5

    def tick(f, x):
        nonlocal count
        count += 1
        return f(x)

    slopes, y = (lambda x: -rate * x, lambda x: x + count), 1.0
    for i in range(4):
        rate = 0.1 * i
        y += tick(slopes[0], y) + tick(slopes[1], y)
    return y, count


@compiles
def test_a_decorated_helper():
    total = 0
    for i in range(4):
        total += cube(i)
    return total


@compiles
def test_methods_properties_and_call():
    spring, total = Spring(2), 0
    for i in range(5):
        spring.step(0.1)
        total += spring(i) + spring.half(i) + spring.weight(2) + Spring.gravity
    return total, vars(spring)


@compiles
def test_private_attributes():
    spring = Spring(2)
    return spring.stiffen(4), vars(spring)


def test_a_method_that_calls_super_runs_in_python():
    def run(spring):
        for _ in range(5):
            spring.step(0.1)
        return vars(spring)

    spring = Damped(2)
    assert "step is a generator, or needs a frame of its own" in np.explain(run, spring)
    alike(vars(spring), run(Damped(2)))


@compiles
def test_slots():
    sums = Slotted()
    sums.total = 0
    for i in range(4):
        sums.count = i
        sums.total += 0.5 * sums.count
    return sums.count, sums.total


@compiles
def test_nested_attributes_and_new_ones():
    model = types.SimpleNamespace(grid=types.SimpleNamespace(u=np.ones(4)), t=0)
    for i in range(4):
        model.grid.u = model.grid.u * 0.5 + i
        model.z = model.t
        model.a = model.t = model.t + 0.25
    return model.grid.u, model.t, model.z, list(vars(model))


@compiles
def test_a_long_list_of_objects():
    particles = list(map(Particle, map(float, range(40)), [1.0] * 40))
    for p in particles:
        p.v -= 0.1 * p.x
        p.x += 0.1 * p.v
    return list(map(vars, particles))


@compiles
def test_a_short_list_of_objects_with_one_twice():
    particles = [Particle(0.0, 1.0), Particle(1.0, 2.0)]
    particles.append(particles[0])
    for _ in range(3):
        for p in particles:
            p.x += 0.1 * p.v + particles[0].x
    return list(map(vars, particles))


@is_right
def test_objects_of_several_classes():
    springs = [Spring(1), Damped(1), Spring(3), Damped(2)]
    for spring in springs:
        spring.x += spring.force
    return list(map(vars, springs))


@is_right
def test_a_setter_and_recursion_still_run():
    tank, total = Clamped(), 0
    for i in range(30):
        total += i
        if i % 10 == 5:
            tank.level = i
            total += tank.level + factorial(i)
    return total, vars(tank)


@compiles
def test_a_hot_function_with_no_loop():
    def rates(y, k):
        return np.array([y[1], -k * np.sin(y[0]) - 0.1 * y[1]])

    return rates(rates(rates(rates(np.ones(2), 2.0), 2.0), 2.0), 2.0)


def grow(states, alias):
    for i in range(20):
        position, speed = states[-1]
        if i % 3:
            states.append((position + speed, speed * 0.5))
        alias.append((states[-1][0] * 2, speed))
        states[-1][0][0] += 1


@each_call_compiles
def test_a_list_that_grows_from_its_last_item(jit):
    one, other, third = ([(np.arange(3.0) + k, 1.5)] for k in range(3))
    for pair in (one, other), (one, one), (third, one):
        jit(grow)(*pair)
    return one, other, third


@is_right
def test_a_last_item_that_is_changed_in_other_ways():
    states, seen = [np.ones(2)], []
    for i in range(12):
        seen.append(states[-1] * 1)
        states.append(states[-1] + i)
        if i % 3 == 0:
            states[len(states) - 1] = states[-1] * 2
        if i % 4 == 0:
            states.pop()
    return states, seen
