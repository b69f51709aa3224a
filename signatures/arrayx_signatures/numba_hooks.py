"""The `numba_extensions` entry point: where Numba meets a value, arrayx may offer NumPy's for it.

Numba loads this in every program, so it must not import arrayx. The hooks change nothing until
arrayx is imported, which may be after Numba has compiled or loaded some functions.
"""

from __future__ import annotations

import ctypes
import functools
import weakref
from collections.abc import Callable
from typing import Any

translate: Callable[[Any], Any] | None = None
"""Gives NumPy's counterpart of a value, or the value itself. Set by `arrayx/_bootstrap.py`."""

_UNBOX = "adapt_ndarray_from_python"
# Numba's own function is tried first, so its arrays cost only one more jump. On success it keeps
# a reference to the array.
_UNBOX_SOURCE = """
declare ptr @PyObject_CallOneArg(ptr, ptr)
declare void @Py_DecRef(ptr)

define i32 @unbox(ptr %value, ptr %native) {{
  %numbas = inttoptr i64 {numbas} to ptr
  %status = call i32 %numbas(ptr %value, ptr %native)
  %is_numpys = icmp eq i32 %status, 0
  br i1 %is_numpys, label %done, label %translate
translate:
  %view = call ptr @PyObject_CallOneArg(ptr inttoptr (i64 {translated} to ptr), ptr %value)
  %is_refused = icmp eq ptr %view, null
  br i1 %is_refused, label %done, label %retry
retry:
  %second_status = call i32 %numbas(ptr %view, ptr %native)
  call void @Py_DecRef(ptr %view)
  ret i32 %second_status
done:
  ret i32 %status
}}
"""


def _translated(value: Any) -> Any:
    return value if translate is None else translate(value)


@functools.cache
def install() -> None:
    from numba.core import bytecode
    from numba.core.dispatcher import _DispatcherBase
    from numba.core.interpreter import Interpreter
    from numba.core.typing.context import BaseContext

    # Numba's passes know NumPy's modules and functions by identity, so they must see no others.
    for name in ("get_global_value", "get_closure_value"):
        setattr(Interpreter, name, _translating_result(getattr(Interpreter, name)))
    # These meet the attributes of other modules, as in `helpers.np`, and `overload`'s targets.
    for name in ("resolve_value_type", "_lookup_global", "_insert_global", "_remove_global"):
        setattr(BaseContext, name, _translating_argument(getattr(BaseContext, name)))
    # Not `typeof`, which numba.cuda shares: its kernels do take arrays on a device.
    _DispatcherBase.typeof_pyval = _translating_argument(_DispatcherBase.typeof_pyval)
    # Rewritten code has constants that Numba cannot type, so it is shown the original.
    code_of = bytecode.get_code_object
    bytecode.get_code_object = lambda function: _translated(code_of(function))
    _move_overloads()
    _replace_unboxing()


def _move_overloads() -> None:
    """With an explicit signature, Numba reads the overloads before it loads its extensions."""
    from numba.core.registry import cpu_target

    context = cpu_target.typing_context
    for key in list(context._globals):
        function = key() if type(key) is weakref.ref else key
        if _translated(function) is not function:
            kind, existing = context._globals.pop(key), context._lookup_global(function)
            context._insert_global(function, kind if existing is None else existing.augment(kind))


def _translating_result(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return functools.wraps(method)(lambda self, key: _translated(method(self, key)))


def _translating_argument(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def translating(self: Any, value: Any, /, *rest: Any) -> Any:
        return method(self, _translated(value), *rest)

    return translating


def _replace_unboxing() -> None:
    """Link compiled code to our function in place of the one with which Numba reads an array.

    An `unbox` rule would change that code, and miss what was cached before arrayx was installed.
    """
    import llvmlite.binding as llvm
    from numba.core.runtime import _nrt_python

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    source = _UNBOX_SOURCE.format(numbas=_nrt_python.c_helpers[_UNBOX], translated=id(_translated))
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), machine)
    engine.finalize_object()
    address = engine.get_function_address("unbox")
    # Compiled code holds their addresses until the process ends.
    engine.detach()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(_translated))
    # Numba publishes this table once, which may be before now or after.
    _nrt_python.c_helpers[_UNBOX] = address
    llvm.add_symbol(f"NRT_{_UNBOX}", address)
