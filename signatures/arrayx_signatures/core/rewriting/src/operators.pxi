# Binary operators that run Python functions, and `%` on text.

cdef extern from "Python.h":
    bint PyNumber_Check(object)


@cython.final
@cython.auto_pickle(False)
cdef class Operator:
    cdef str name, symbol, forward, reflected, in_place
    cdef object plain
    cdef bint formats

    def __init__(self, str name, str symbol, str method):
        is_in_place = name.endswith("=")
        self.name, self.formats = name, method == "mod"
        self.symbol = "** or pow()" if symbol == "**" else symbol
        self.forward, self.reflected = f"__{method}__", f"__r{method}__"
        self.in_place = f"__i{method}__" if is_in_place else None
        self.plain = getattr(operator, self.in_place or self.forward)

    def apply(self, left, right, /):
        if self.formats and isinstance(left, (str, bytes)) and any_level_runs():
            if type(special_method(type(left), "__mod__")) is SLOT:
                return by_detour(operator.mod, ROUTING)(left, right)
        if (is_python_class(left) or is_python_class(right)) and any_level_runs():
            if self.in_place is not None and is_array(left) and outranks_arrays(right):
                return OPERATORS[self.name.removesuffix("=")](left, right)
            steps = self.methods(left, right)
            for method, first, second in steps:
                if (result := twin(method)(first, second)) is not NotImplemented:
                    return result
            if steps:
                kinds = Py_TYPE(left).tp_name.decode(), Py_TYPE(right).tp_name.decode()
                raise TypeError(f"unsupported operand type(s) for {self.symbol}: '{kinds[0]}' and '{kinds[1]}'")
        return self.plain(left, right)

    cdef list methods(self, left, right):
        """Those that Python would try, in its order. None if that would reach no twin."""
        forward = special_method(type(left), self.forward)
        reflected = None if type(right) is type(left) else special_method(type(right), self.reflected)
        cdef list steps = [(forward, left, right), (reflected, right, left)]
        if reflected is not special_method(type(left), self.reflected):
            if type.__subclasscheck__(type(left), type(right)):
                steps.reverse()
        if self.in_place is not None:
            steps.insert(0, (special_method(type(left), self.in_place), left, right))
        cdef bint has_twin = False
        for method, first, _ in steps:
            if type(method) is FUNCTION:
                has_twin |= twin_code(method) is not None or remembered(ROUTES, method) is not None
            elif method is not None and not (is_array(first) or (type(method) is SLOT and PyNumber_Check(first))):
                return []  # a sequence's `+` and `*` have rules of their own
        return [step for step in steps if step[0] is not None] if has_twin else []

    def __reduce__(self):
        return operator_named, (self.name,)


cdef bint outranks_arrays(value) except -1:
    """For such a value, as for a sparse matrix, NumPy's `array += value` makes a new array."""
    return not hasattr(type(value), "__array_ufunc__") and getattr(value, "__array_priority__", 0) > 0


def operator_named(name):
    return OPERATORS[name].__self__


cdef object SLOT = type(int.__add__)
cdef dict OPERATORS = {
    name + suffix: Operator(name + suffix, symbol + suffix, method).apply
    for name, symbol, method in map(str.split, """Add + add, Sub - sub, Mult * mul, MatMult @ matmul,
        Div / truediv, FloorDiv // floordiv, Mod % mod, Pow ** pow, LShift << lshift,
        RShift >> rshift, BitAnd & and, BitOr | or, BitXor ^ xor""".split(","))
    for suffix in ("", "=")
}
