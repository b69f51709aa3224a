"""Indices, slices and views that fit a variable."""

from .scopes import Unavailable


def length(scope):
    """A length of at most `n`, which may change from one iteration to the next."""
    options = ["n", "n", "n", "n - 1", "n - 1", "n - 2", "2", "(n + 1) // 2"]
    for i in scope.indices:
        options += [i, f"{i} + 1", f"n - {i}", f"n - {i} - 1"]
    return scope.choice(options)


def shape(scope):
    if scope.chance(0.4) and scope.has("matrices"):
        return scope.choice([("n", "n"), ("2", "n"), ("n", "2"), (length(scope), length(scope))])
    return (length(scope),)


def index(scope, size):
    integers = [v.name for v in scope.variables if v.kind == "i" and not v.shape]
    if scope.is_reckless() and scope.chance(0.5):  # indices outnumber the other hazards
        i = scope.choice(scope.indices or integers or ["n"])
        return scope.choice([f"{i} + 1", f"{i} + 2", f"2 * {i}", f"-{i} - 2", *integers[:1]])
    options = ["0", "-1"] + ["1", "-2"] * (size in ("n", "2"))
    if integers:
        options += [f"{scope.choice(integers)} % ({size})"] * 2
    for i in scope.indices:
        if size == "n":
            options += [i] * 9 + [f"{i} - 1", f"{i} - 1", f"-{i}", f"n - 1 - {i}", f"{i} // 2"]
            options += [f"({i} + 1) % n"]
        else:
            options += [f"{i} % ({size})"] * 2
    return scope.choice(options)


def cut(scope, size, wanted):
    """A slice that takes `wanted` elements out of `size`."""
    if size == wanted:
        return scope.choice([":"] * 5 + ["::-1"])
    if size != "n":
        raise Unavailable
    options = {
        "n - 1": ["1:", ":-1", "1:", ":-1", ":0:-1", "-2::-1"],
        "n - 2": ["1:-1", "1:-1", "2:", ":-2", "-2:0:-1"],
        "2": [":2", "-2:", "1:3", "::n - 1", "2::-2"],
        "(n + 1) // 2": ["::2", "::-2", "n // 2:"],
    }
    for i in scope.indices:
        options[i] = [f":{i}", f":{i}", f"1:{i} + 1", f"n - {i}:", f"{i}:0:-1"]
        options[f"{i} + 1"] = [f":{i} + 1", f"{i}::-1", f"-{i} - 1:"]
        options[f"n - {i}"] = [f"{i}:", f"{i}:", f":n - {i}", f"{i}:99"]
        options[f"n - {i} - 1"] = [f"{i} + 1:", f"{i}:-1", f":{i}:-1"]
    return scope.choice(options.get(wanted, [f":{wanted}"]))


def element(scope, variable):
    indices = [index(scope, size) for size in variable.shape]
    return f"{variable.name}[{('][' if scope.chance(0.2) else ', ').join(indices)}]"


def view(scope, variable, wanted):
    name, sizes = variable.name, variable.shape
    if not wanted:
        return element(scope, variable) if sizes else name
    if len(sizes) < len(wanted):
        raise Unavailable
    if len(sizes) == 2 and scope.chance(0.2):
        name, sizes = f"{name}.T", sizes[::-1]
    if len(sizes) == len(wanted):
        keys = [cut(scope, *pair) for pair in zip(sizes, wanted, strict=True)]
    elif scope.chance(0.6):
        keys = [index(scope, sizes[0]), cut(scope, sizes[1], *wanted)]
    else:
        keys = [cut(scope, sizes[0], *wanted), index(scope, sizes[1])]
    while keys and keys[-1] == ":" and scope.chance(0.85):
        keys.pop()
    return f"{name}[{', '.join(keys)}]" if keys else name
