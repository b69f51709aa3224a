# The operator in `a.b += c` and `a[i] += c`. The syntax stays, so that its target is evaluated
# once, but what it loads from there is wrapped, and calls the routed operator.

def updated(value, /):
    """The value, or a stand-in for it as the owner of such a target."""
    if is_array(value) or not any_level_runs():
        return value
    cdef Owner owner = Owner.__new__(Owner)
    owner.value = view_of(value)
    return owner


@cython.final
@cython.freelist(8)
@cython.auto_pickle(False)
cdef class Owner:
    cdef object value

    def __getattribute__(self, name): return as_target(getattr(self.value, name))
    def __setattr__(self, name, new): setattr(self.value, name, new)
    def __getitem__(self, key): return as_target(self.value[key])
    def __setitem__(self, key, new): self.value[key] = new


cdef inline object as_target(value):
    if not is_python_class(value):
        return value
    cdef Target target = Target.__new__(Target)
    target.value = value
    return target


@cython.final
@cython.auto_pickle(False)
cdef class Target:
    cdef object value

    def __iadd__(self, other): return OPERATORS["Add="](self.value, other)
    def __isub__(self, other): return OPERATORS["Sub="](self.value, other)
    def __imul__(self, other): return OPERATORS["Mult="](self.value, other)
    def __imatmul__(self, other): return OPERATORS["MatMult="](self.value, other)
    def __itruediv__(self, other): return OPERATORS["Div="](self.value, other)
    def __ifloordiv__(self, other): return OPERATORS["FloorDiv="](self.value, other)
    def __imod__(self, other): return OPERATORS["Mod="](self.value, other)
    def __ipow__(self, other): return OPERATORS["Pow="](self.value, other)
    def __ilshift__(self, other): return OPERATORS["LShift="](self.value, other)
    def __irshift__(self, other): return OPERATORS["RShift="](self.value, other)
    def __iand__(self, other): return OPERATORS["BitAnd="](self.value, other)
    def __ior__(self, other): return OPERATORS["BitOr="](self.value, other)
    def __ixor__(self, other): return OPERATORS["BitXor="](self.value, other)
