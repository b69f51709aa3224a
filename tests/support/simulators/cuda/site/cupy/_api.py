"""The register of public names, and the record of which are used."""

import collections
import functools
import inspect
import sys

import numpy
from cupy_control import used

PUBLIC = collections.defaultdict(dict)
late_copies = []
"""Copies from pinned memory, which happen only when some later work might need them."""


def finish_copies():
    while late_copies:
        target, source = late_copies.pop(0)
        target[:] = source


def offer(module, name, value):
    PUBLIC[module][name] = value


def exports(module):
    """A module's `__getattr__` and `__dir__`."""

    def fetch(name):
        if name not in PUBLIC[module]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        used.add((f"{module}.{name}", ()))
        setattr(sys.modules[module], name, PUBLIC[module][name])
        return PUBLIC[module][name]

    return fetch, lambda: sorted(PUBLIC[module])


def entry(name, function, quiet=True):
    """Records each call. A device has no floating-point flags, so NumPy's are silenced."""
    target = numpy.errstate(all="ignore")(function) if quiet else function

    @functools.wraps(function)
    def call(*args, **keywords):
        used.add((name, tuple(sorted(keywords)) if keywords else ()))
        if late_copies and not name.startswith(("cupy.cuda.Stream", "cupy.cuda.runtime")):
            finish_copies()
        return target(*args, **keywords)

    return call


def public(module="cupy", *aliases):
    """Offers a function, and returns it bare so that inner calls are not recorded."""

    def register(function):
        for name in (function.__name__, *aliases):
            offer(module, name, entry(f"{module}.{name}", function))
        return function

    return register


def public_class(module, *other_modules):
    """Offers a class, recording its construction, methods and properties."""

    def register(cls):
        prefix = f"{module}.{cls.__name__}"
        for name, member in list(vars(cls).items()):
            if name == "__init__":
                cls.__init__ = entry(prefix, member, quiet=False)
            elif name.startswith("_") and not name.startswith("__dlpack"):
                continue
            elif inspect.isfunction(member):
                setattr(cls, name, entry(f"{prefix}.{name}", member, quiet=False))
            elif isinstance(member, property):
                getter = entry(f"{prefix}.{name}", member.fget, quiet=False)
                setattr(cls, name, property(getter, member.fset))
        for place in (module, *other_modules):
            offer(place, cls.__name__, cls)
        return cls

    return register
