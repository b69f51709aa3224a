"""Running an entry's spelling, and reducing its results to one number."""

import ast

import numpy


def run(code, scope, samples):
    """The leaves of the last statement's value, and then the arrays among the samples."""
    *statements, last = ast.parse(code).body
    if not isinstance(last, ast.Expr):
        statements, last = [*statements, last], ast.parse("None").body[0]
    scope = scope | samples
    exec(compile(ast.Module(statements, []), "<entry>", "exec"), scope)
    return results(eval(compile(ast.Expression(last.value), "<entry>", "eval"), scope), samples)


def results(value, samples):
    def flat(x):
        return [leaf for part in x for leaf in flat(part)] if isinstance(x, tuple | list) else [x]

    arrays = [x for x in samples.values() if hasattr(x, "shape")]
    return [x for x in flat(value) if x is not None] + arrays


def loss(parts, convert):
    """A number that depends differently on every floating element."""
    total = 0.0
    for k, part in enumerate(parts):
        if "float" in str(getattr(part, "dtype", "")) or "complex" in str(
            getattr(part, "dtype", "")
        ):
            weights = numpy.cos(k + numpy.arange(numpy.prod(part.shape))).reshape(tuple(part.shape))
            turned = part * (1 + 0.5j) if "complex" in str(part.dtype) else part
            total = total + (turned.real * convert(numpy.asarray(weights))).sum()
    return total


def copies(samples, convert):
    return {name: convert(x) if isinstance(x, numpy.ndarray) else x for name, x in samples.items()}
