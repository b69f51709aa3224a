"""One call of a reverse-mode transform. It is compiled, as a small gradient takes microseconds."""

cimport cython
cimport numpy as cnp

from arrayx_signatures.core._native cimport (
    PRIVATE,
    Scalar,
    any_level_runs,
    is_array,
    is_double,
    is_eager,
    is_exact_numpy,
    keeps_storage,
    ndarray,
    new_array,
    new_scalar,
    owner,
    wrap,
    wrap_memory,
)

import math
import operator
from collections.abc import Sequence

import numpy

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import active_levels, in_namespace_of, ordinary
from arrayx_signatures.core.arguments import PassedOn
from arrayx_signatures.core.devices import CPU, current_device, default_device
from arrayx_signatures.core.rewriting._detours import routed
from arrayx_signatures.core.rows import ax

from ._tape import Tape, is_inexact
from .differentiation import differentiable_leaves
from .forward import Forward
from .nans import context_for_rules, current_watch
from .values import as_array, is_numeric, own_copy, released, released_tree, split_aux

cnp.import_array()


# Arguments

cdef object NUMPY_ARRAY = numpy.ndarray


@cython.final
cdef class PartialCall:
    """A function of the chosen arguments alone, which are one `tree`."""

    cdef object fun
    cdef tuple args
    cdef dict kwargs
    cdef list chosen
    cdef bint several
    cdef readonly object tree

    def __call__(self, tree):
        cdef list values = list(self.args)
        for position in self.chosen:
            values[position] = None
        if self.kwargs:
            values += self.kwargs.values()
        for value in values:
            if type(value) is NUMPY_ARRAY or type(value) is tuple or type(value) is list or type(value) is dict:
                with PassedOn(values) as wrapped:
                    return self.run(tree, list(wrapped))
        return self.run(tree, values)

    cdef object run(self, tree, list values):
        cdef Py_ssize_t index, count = len(self.args)
        for index in range(len(self.chosen)):
            values[self.chosen[index]] = tree[index] if self.several else tree
        if not self.kwargs:
            return routed(self.fun)(*values)
        return routed(self.fun)(*values[:count], **dict(zip(self.kwargs, values[count:])))


cpdef PartialCall partial_call(fun, argnums, tuple args, dict kwargs, str transform):
    cdef PartialCall call = PartialCall.__new__(PartialCall)
    cdef Py_ssize_t count = len(args)
    call.fun, call.args, call.kwargs, call.chosen = fun, args, kwargs, []
    call.several = type(argnums) is tuple or (type(argnums) is not int and isinstance(argnums, Sequence))
    for number in argnums if call.several else (argnums,):
        number = number if type(number) is int else operator.index(number)
        if not -count <= number < count:
            raise TypeError(
                f"{transform}: argnums={argnums} needs more positional arguments than {count}"
                + ("; an argument given by keyword cannot be differentiated" if kwargs else "")
            )
        call.chosen.append(number + count if number < 0 else number)
    if call.several and len(set(call.chosen)) != len(call.chosen):
        raise ValueError(f"{transform}: argnums={argnums} names an argument twice")
    call.tree = tuple([args[number] for number in call.chosen]) if call.several else args[call.chosen[0]]
    return call


cdef object LEAF = trees.structure(0)
cdef list TUPLES = [trees.structure((0,) * length) for length in range(9)]


cdef inline bint is_on_a_device(value) noexcept:
    if not is_array(value):
        return False
    cdef ndarray top = owner(<ndarray>value)
    return top.storage is not None and top.storage.placement is not None


cdef ndarray new_double(double value, bint scalar):
    element = new_array(cnp.NPY_DOUBLE, 0, NULL, NULL)
    (<double*>element.data)[0] = value
    return wrap_memory(element, PRIVATE, scalar)


cdef ndarray usual_leaf(leaf):
    """What `as_array` gives for a float or a real array, if everything is on the CPU. Else None."""
    if is_double(leaf):
        return new_double(leaf, True)
    if is_exact_numpy(leaf):
        return wrap(leaf) if cnp.PyArray_ISFLOAT(<cnp.ndarray>leaf) else None
    if is_array(leaf) and cnp.PyArray_ISFLOAT((<ndarray>leaf).view) and not is_on_a_device(leaf):
        return <ndarray>leaf
    return None


cdef list usual_leaves(tree, others):
    """Those of one such leaf, or of a short tuple of them. Else None."""
    cdef list arrays = []
    if not is_eager() or (type(tree) is tuple and len(<tuple>tree) >= len(TUPLES)):
        return None
    for other in others:
        if is_on_a_device(other):
            return None
    for leaf in <tuple>tree if type(tree) is tuple else (tree,):
        if (array := usual_leaf(leaf)) is None:
            return None
        arrays.append(array)
    return arrays


cdef inline object unflatten(structure, list leaves):
    if structure is LEAF:
        return leaves[0]
    if len(leaves) < len(TUPLES) and structure is TUPLES[len(leaves)]:
        return tuple(leaves)
    return structure.unflatten(leaves)


cdef inline bint has_derivative(ndarray array) except -1:
    return cnp.PyArray_ISFLOAT(array.view) or is_inexact(array.view.descr)


# The run and its pullback

@cython.final
cdef class Linearization:
    """One run of a function of one tree, ready to be pulled back through."""

    cdef readonly list inputs, outputs
    cdef readonly object input_structure, output_structure, value, aux, tape
    cdef bint is_anchored

    def __init__(self, fun, tree, str transform, bint has_aux=False, bint allow_int=False, others=(),
                 memory_limit=None, bint by_rows=False):
        """With `by_rows`, the limit allows for a cotangent for each element of an output."""
        self.inputs = usual_leaves(tree, others)
        if self.inputs is not None:
            self.input_structure = TUPLES[len(self.inputs)] if type(tree) is tuple else LEAF
            self.record(fun, transform, has_aux, memory_limit, by_rows)
        else:
            self.inputs, self.input_structure, context = differentiable_leaves(tree, transform, allow_int, others)
            with context:
                self.record(fun, transform, has_aux, memory_limit, by_rows)
        self.value = unflatten(self.output_structure, [release(output) for output in self.outputs])
        self.aux = released_tree(self.aux) if has_aux else None

    cdef int record(self, fun, str transform, bint has_aux, memory_limit, bint by_rows) except -1:
        with Tape() as tape:
            tape.watch = current_watch()
            if memory_limit is not None:
                tape.limit_memory(memory_limit, arrays_behind_each())
            entered = [tape.enter(x) if has_derivative(x) else x for x in self.inputs]
            result = fun(unflatten(self.input_structure, entered))
            if has_aux:
                result, self.aux = split_aux(result, True, transform)
            if is_array(result) and cnp.PyArray_ISFLOAT((<ndarray>result).view):
                self.outputs, self.output_structure = [result], LEAF
            else:
                leaves, self.output_structure = trees.flatten(result)
                self.outputs = [as_array(leaf, transform, "an output") for leaf in leaves]
            rows = max([1] + [output.size for output in self.outputs]) if by_rows else 1
            self.is_anchored = tape.anchor is not None
            self.tape = tape.finish([*self.outputs, tape.anchor], rows)
        return 0

    cpdef list pull(self, cotangents, bint consume=False):
        """The cotangent of each input leaf, given one for each output leaf; None is zero."""
        cdef list shadows
        if self.is_anchored:
            cotangents = [*cotangents, 1.0]
        if is_eager() and not any_level_runs() and self.tape.is_compact:
            shadows = self.tape.pull(cotangents, consume)  # no rule runs in Python
        else:
            shadows = context_for_rules().run(self._shadows, cotangents, consume)
        shadows.reverse()
        return [gradient_in(shadows.pop() if has_derivative(x) else None, x) for x in self.inputs]

    def _shadows(self, cotangents, consume):
        device = self.outputs[0].device if self.outputs else CPU
        if (is_eager() and device == CPU) or device == current_device():
            return self.tape.pull(cotangents, consume)
        with default_device(device):
            return self.tape.pull(cotangents, consume)


cdef object release(ndarray output):
    if type(output) is Scalar and is_eager() and output.root is None and not keeps_storage(output):
        if cnp.PyArray_TYPE(output.view) == cnp.NPY_DOUBLE:
            return new_scalar(cnp.NPY_DOUBLE, output.view.data)
    return released(output)


cdef object gradient_in(shadow, ndarray like):
    value = None if shadow is None else shadow.value
    if is_double(value) and is_eager() and not is_on_a_device(like):
        value = new_double(value, False)
    elif value is None or not shadow.owned:
        value = own_copy(value, like)
    return in_namespace_of(like, value) if like.is_standard else value


cdef object arrays_behind_each():
    """At most how much the running transforms multiply an array's memory by."""
    return math.prod([
        2 if isinstance(level, Forward) else max(getattr(level, "size", 1), 1) for level in active_levels()
    ])


cpdef check_complex_use(list inputs, list outputs, bint holomorphic, str transform):
    for array in inputs + outputs if holomorphic else ():
        if not cnp.PyArray_ISCOMPLEX((<ndarray>array).view):
            raise TypeError(f"{transform} with holomorphic=True needs complex arguments and outputs")
    for array in () if holomorphic else outputs:
        if cnp.PyArray_ISCOMPLEX((<ndarray>array).view):
            raise TypeError(
                f"{transform} needs a real output, but got a complex one; take its abs or real part, "
                "pass holomorphic=True, or use vjp"
            )


# Gradients

cdef object ONE = numpy.float64(1)


@cython.final
cdef class Gradient:
    """What `grad` and `value_and_grad` call."""

    cdef object fun, argnums, memory_limit
    cdef bint has_aux, holomorphic, allow_int, gives_value

    def __init__(self, fun, argnums, has_aux, holomorphic, allow_int, memory_limit, gives_value):
        self.fun, self.argnums, self.memory_limit, self.gives_value = fun, argnums, memory_limit, gives_value
        self.has_aux, self.holomorphic, self.allow_int = has_aux, holomorphic, allow_int

    def __call__(self, /, *args, **kwargs):
        cdef PartialCall call = partial_call(self.fun, self.argnums, args, kwargs, "grad")
        cdef Linearization run = Linearization(call, call.tree, "grad", self.has_aux, self.allow_int, args, self.memory_limit)
        if not (run.output_structure is LEAF or run.output_structure.is_leaf()) or (<ndarray>run.outputs[0]).view.ndim:
            raise TypeError(f"grad needs a function with a scalar output, but this one {instead(run.value)}")
        check_complex_use(run.inputs, run.outputs, self.holomorphic, "grad")
        cdef list gradients = run.pull([seed_for(run.outputs[0])], True)
        gradient = unflatten(run.input_structure, [g.conj() for g in gradients] if self.holomorphic else gradients)
        if self.gives_value:
            return ((run.value, run.aux) if self.has_aux else run.value), gradient
        return (gradient, run.aux) if self.has_aux else gradient


cdef object seed_for(ndarray loss):
    if not has_derivative(loss):
        raise TypeError(
            f"grad needs a real output, but got dtype {loss.dtype}, which has no derivative; "
            "return 0.0 for 0, and give buffers a floating-point dtype"
        )
    if is_on_a_device(loss):
        return ax.ones_like(ordinary(loss))
    return ONE if cnp.PyArray_TYPE(loss.view) == cnp.NPY_DOUBLE else loss.dtype.type(1)


cdef str instead(output):
    if output is None:
        return "returns None; is a return statement missing?"
    if is_numeric(output):
        return f"has shape {output.shape}; sum it, or use jacrev"
    return (
        f"returns a {type(output).__name__}; to get more values out, return (scalar, others) "
        "and pass has_aux=True, or use jacrev"
    )
