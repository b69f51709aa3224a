"""Loops, branches, assignments and helpers. Each function gives a list of lines."""

from dataclasses import replace
from functools import partial

from . import expressions, grammar, places
from .scopes import Scope, Unavailable, Variable, retried

RANGES = ["n"] * 6 + ["1, n", "n - 1", "1, n - 1", "0, n, 2", "n - 1, -1, -1", "n - 1, 0, -2"]
FREE_RANGES = ["3", "5", "8", "-3, 4", "7, -8, -3", "2, 20, 5", "4, 4", "n, 2 * n"]
ERRORS = ["ZeroDivisionError", "IndexError", "(ArithmeticError, IndexError, ValueError)"]


def indented(lines):
    return [f"    {line}" for line in lines]


def _request(scope, variable, shape=None, **given):
    shape = variable.shape if shape is None else shape
    return expressions.Request(variable.kind, shape, variable.exact, 2, given)


def _value(scope, variable, shape=None):
    return expressions.expression(scope, _request(scope, variable, shape))


def _fill(scope, template, exact=True, depth=2):
    return expressions.fill(scope, template, expressions.Request("i", (), exact, depth))


def _condition(scope):
    return _fill(scope, "{r!}" if scope.chance(0.07) else "{b}", depth=scope.choice([2, 2, 3]))


def _unnamed(scope, shape=()):
    kind = scope.kind()
    return Variable("", kind, shape, kind in "bi" or scope.chance(0.5))


def _is_like(one, other):
    return (one.kind, one.exact) == (other.kind, other.exact)


def _scalar_target(scope, like=None):
    found = scope.find(lambda v: (v.shape or not v.fixed) and (not like or _is_like(v, like)))
    return found, places.element(scope, found) if found.shape else scope.bind(found)


def block(scope, size):
    """About `size` statements, counting those inside others."""
    lines = []
    while len(lines) < size:
        lines += retried(partial(_statement, scope, size - len(lines)))
    return lines


def _statement(scope, room):
    has_arrays, has_slices = scope.has("arrays"), scope.has("slices")
    weights = {
        _write_scalar: 7 if has_slices else 10,
        _define_scalar: 2 * (room > 1),
        _assign_several: 2,
        _write_array: 9 * has_slices,
        _define_array: 5 * has_slices * (room > 1),
        _rebind_array: 4 * has_slices,
        _swap_arrays: has_arrays,
        _append: 8 * scope.has("lists"),
        _call_alone: 2 * scope.has("helpers"),
        _foreign: 10 * scope.has("foreign"),
        _branch: 4 * (room > 1),
        _jump: 3.5 * (room > 1),
        loop: 5 * (room > 1 and scope.loops + scope.calls < 3 and scope.loops < 2),
    }
    chosen = scope.weighted(weights)
    return chosen(scope, room) if chosen in (_branch, loop) else chosen(scope)


def _write_scalar(scope, rules=grammar.SCALAR_WRITES):
    found, target = _scalar_target(scope)
    request = _request(scope, found, (), target=target)
    return [expressions.expand(scope, rules, replace(request, depth=request.depth + 1))]


def _define_scalar(scope):
    new = _unnamed(scope)
    value = _value(scope, new)
    return [f"{scope.define('t', new.kind, (), new.exact).name} = {value}"]


def _assign_several(scope):
    found, first = _scalar_target(scope)
    _, second = _scalar_target(scope, found)
    if first == second:
        raise Unavailable
    form = scope.choice(["{0}, {1} = {1}, {0}", "{0}, {1} = {1}, {2}", "{0} = {1} = {2}", None])
    if form:
        return [form.format(first, second, _value(scope, found, ()))]
    pair, values = scope.fresh("pair"), [_value(scope, found, ()) for _ in range(2)]
    unpacked = scope.choice([pair, f"{pair}[1], {pair}[0]"])
    return [f"{pair} = {', '.join(values)}", f"{first}, {second} = {unpacked}"]


def _some_view(scope):
    found = scope.find(lambda v: v.shape)
    shape = found.shape if scope.chance(0.3) else places.shape(scope)
    return found, shape, places.view(scope, found, shape)


def _write_array(scope):
    found, shape, target = _some_view(scope)
    if target.endswith(".T"):  # an in-place operator would try to set the attribute
        target += "[:]"
    elif target == found.name:
        scope.bind(found)
    request = _request(
        scope, found, shape, target=target, sibling=lambda: places.view(scope, found, shape)
    )
    line = expressions.expand(scope, grammar.ARRAY_WRITES, replace(request, depth=3))
    if target != found.name and target.endswith("]"):
        line = line.replace(f"{target}[:] =", f"{target} =")
    return line.split("; ")


def _define_array(scope):
    if scope.chance(0.4):
        new, shape, value = _some_view(scope)
    else:
        shape = ("n",) if scope.chance(0.3) else places.shape(scope)
        new = _unnamed(scope, shape)
        value = _value(scope, new)
    return [f"{scope.define('w', new.kind, shape, new.exact).name} = {value}"]


def _rebind_array(scope):
    found = scope.find(lambda v: v.shape and not v.fixed)
    return [f"{scope.bind(found)} = {_value(scope, found)}"]


def _swap_arrays(scope):
    one = scope.find(lambda v: v.shape and not v.fixed)
    other = scope.find(
        lambda v: v != one and v.shape == one.shape and _is_like(v, one) and not v.fixed
    )
    return [f"{scope.bind(one)}, {scope.bind(other)} = {other.name}, {one.name}"]


def _append(scope):
    if scope.chance(0.5):
        last = scope.find(lambda v: v.name.endswith("[-1]"))
        return [f"{last.name.removesuffix('[-1]')}.append({_value(scope, last)})"]
    options = ["{r}", "({i}, {r})"] + ["{r:L}"] * scope.has("slices")
    options += [scope.choice(scope.variables).name] * 2
    return [f"OUT.append({_fill(scope, scope.choice(options), exact=False)})"]


def _foreign(scope):
    if scope.chance(0.3):
        lines = _write_scalar(scope, grammar.FOREIGN_VALUES)
    elif scope.chance(0.3):
        careless = scope.inner(draft=replace(scope.draft, hazard=0.6))
        lines = ["try:", *indented(_write_scalar(careless)), f"except {scope.choice(ERRORS)}:"]
        lines += indented(
            ["continue"] if scope.loops and scope.chance(0.3) else _write_scalar(scope)
        )
    else:
        lines = [expressions.expand(scope, grammar.FOREIGN, expressions.Request("i"))]
    if scope.chance(0.45):
        return lines
    is_rare = scope.indices and scope.chance(0.7)
    test = f"{scope.indices[-1]} == {scope.between(0, 2)}" if is_rare else _condition(scope)
    return [f"if {test}:", *indented(lines)]


def _branch(scope, room):
    heads = [f"if {_condition(scope)}:"]
    if room > 3 and scope.chance(0.6):
        heads.append(f"elif {_condition(scope)}:")
    if room > 2 and scope.chance(0.6):
        heads.append("else:")
    size = max(1, min(2, room // len(heads) - 1))
    return [line for head in heads for line in [head, *indented(block(scope.inner(), size))]]


def _jump(scope):
    weights = {"break": 3 * scope.loops, "continue": 3 * scope.loops, "return": 2}
    jump = scope.weighted(weights | {"raise ValueError('stop')": 10 * scope.draft.hazard})
    if jump == "return":
        jump = returned(scope)
    return [f"if {_condition(scope)}:", f"    {jump}"]


def returned(scope):
    if scope.result:
        return f"return {_value(scope, scope.result)}"
    names = [v.name for v in scope.variables if v.name.isidentifier() and not v.owner]
    if scope.loops and scope.chance(0.5):
        return f"return {scope.choice(names)}"
    return f"return {', '.join(dict.fromkeys(names))}"


def loop(scope, room):
    inner = scope.inner(loops=scope.loops + 1)
    head = scope.weighted({_over_range: 6, _over_arrays: 3 * scope.has("arrays"), _while: 1.5})
    lines = head(scope, inner) + indented(block(inner, scope.between(max(1, room - 3), room - 1)))
    if scope.chance(0.3 if any(line.endswith("break") for line in lines) else 0.03):
        lines += ["else:", *indented(block(scope.inner(), 1))]
    if scope.chance(0.25):  # what the loop bound outlives it, unless it never ran
        born = inner.variables[len(scope.variables) :]
        scope.variables += [v for v in born if v.shape in ((), ("n",))][:2]
    return lines


def _over_range(scope, inner):
    i = inner.define("i", "i", fixed=True).name
    if scope.chance(0.2):
        bounds = scope.choice([*FREE_RANGES, "{i} % 6", "0, 6, {i} % 3 + 1", "3, -3, {i} % 3 - 3"])
        bounds = _fill(
            scope, "0, 4, {i} % 2" if scope.chance(scope.draft.hazard / 3) else bounds, depth=1
        )
    else:
        triangles = [form.format(j) for j in scope.indices for form in ("{}", "{} + 1, n", "{}, n")]
        bounds = scope.choice(RANGES + triangles * 3)
        inner.indices.append(i)
    return [f"for {i} in {'reversed' * scope.chance(0.1)}(range({bounds})):"]


def _over_arrays(scope, inner):
    def one():
        found = scope.find(lambda v: v.shape)
        source = found.name
        if found.shape == ("n",) and scope.chance(0.3):
            source = places.view(scope, found, (places.length(scope),))
        item = inner.define("e", found.kind, found.shape[1:], found.exact)
        return item.name, f"reversed({source})" if scope.chance(0.15) else source

    target, source = one()
    if scope.chance(0.35):
        second, other = one()
        target, source = f"({target}, {second})", f"zip({source}, {other})"
    if scope.chance(0.45):
        i, start = inner.define("i", "i", fixed=True).name, scope.choice(["", "", "", ", 1"])
        target, source = f"{i}, {target}", f"enumerate({source}{start})"
        inner.indices += [] if start else [i]
    return [f"for {target} in {source}:"]


def _while(scope, inner):
    """The counter moves first, so that `continue` cannot make the loop endless."""
    k = inner.define("k", "i", fixed=True).name
    if scope.chance(0.25):
        return [f"{k} = 0", "while True:", f"    {k} += 1", f"    if {k} > 4:", "        break"]
    test = f" and ({k} < 2 or {_condition(scope)})" if scope.chance(0.5) else ""
    if scope.chance(0.3):
        return [f"{k} = {scope.between(5, 99)}", f"while {k}{test}:", f"    {k} //= 2"]
    return [f"{k} = 0", f"while {k} < {scope.choice('n5')}{test}:", f"    {k} += 1"]


def _call_alone(scope):
    return [call(scope, _request(scope, _unnamed(scope)))]


def call(scope, request):
    """A call of a function, closure or method, which is written now unless one already fits."""
    draft = scope.draft
    if scope.calls > 1 or request.shape not in ((), ("n",)):
        raise Unavailable
    sort = scope.weighted(
        {"function": 2, "closure": 2 * (not scope.calls), "method": 4 * bool(draft.attributes)}
    )
    result = Variable("", request.kind, request.shape, request.exact)
    parameters = [replace(_unnamed(scope), name="p")]
    arguments = [expressions.expression(scope, replace(_request(scope, *parameters), depth=1))]
    for name in "uv"[: scope.choice([0, 1, 1, 2]) * scope.has("arrays")]:
        found = scope.find(lambda v: v.shape)
        arguments.append(places.view(scope, found, ("n",)))
        parameters.append(Variable(name, found.kind, ("n",), found.exact))
    signature = (sort, result, *parameters)
    if signature not in draft.helpers:
        if draft.names["helper"] >= 2:
            raise Unavailable
        draft.helpers[signature] = _define_helper(scope, sort, result, parameters)
    if sort != "closure":
        arguments.append("n=n" if scope.chance(0.2) else "n")
    return f"{'state.' * (sort == 'method')}{draft.helpers[signature]}({', '.join(arguments)})"


def _define_helper(scope, sort, result, parameters):
    draft, name = scope.draft, scope.fresh("helper")
    names, seen = [v.name for v in parameters], draft.shared
    if sort == "closure":
        seen = [
            replace(v, owner=v.owner or "nonlocal" * v.name.isidentifier()) for v in draft.enclosed
        ]
    elif sort == "method":
        names = ["self", *names]
        seen = seen + [replace(v, name=f"self.{v.name}") for v in draft.attributes] * 2
    names += ["n"] * (sort != "closure")
    inner = Scope(draft, parameters * 2 + seen, calls=scope.calls + 1, result=result)
    body = block(inner, scope.choice([0, 1, 1, 2, 3]))
    if draft.hazard and scope.chance(0.5):  # it fails after its writes
        body += [f"if {_condition(inner)}:", "    raise ValueError('in a helper')"]
    body.append(returned(inner))
    lines = [f"def {name}({', '.join(names)}):", *indented(sorted(inner.declarations) + body)]
    draft.definitions.setdefault(sort, []).extend(lines)
    return name
