"""From LLVM IR to code that this process can call."""

from __future__ import annotations

import functools
import threading
from typing import Any, NamedTuple

import llvmlite
from llvmlite import binding as llvm

from arrayx_signatures.core import disk

_lock = threading.Lock()


class Code(NamedTuple):
    address: int
    engine: Any
    """Frees the code when it goes."""


@functools.cache
def _processor() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def converts_halves() -> bool:
    """Otherwise LLVM calls functions for float16 that the process may not have."""
    triple, _, features = _processor()
    return "+f16c" in features.split(",") or triple.startswith(("aarch64", "arm64"))


def has_wide_registers() -> bool:
    """Whether there are 32 of 64 bytes each."""
    return "+avx512f" in _processor()[2].split(",")


def _new_machine() -> Any:
    triple, name, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=2, jit=True)


def _parsed(source: str, context: Any) -> Any:
    module = llvm.parse_assembly(source, context)
    module.triple = _processor()[0]
    return module


def _optimize(module: Any, machine: Any) -> None:
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = True
    module.data_layout = str(machine.target_data)
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)


def load(source: str, optimizes: bool = False) -> Code:
    """The function called "kernel". A fused kernel is written as it should run; a loop is not."""
    with _lock:
        key = "\n".join([llvmlite.__version__, str(llvm.llvm_version_info), *_processor(), source])
        # A context of its own, since the shared one keeps every type and constant for good.
        machine, context = _new_machine(), llvm.create_context()
        if (image := disk.read("kernels", key)) is None:
            with _parsed(source, context) as module:
                module.verify()
                if optimizes:
                    _optimize(module, machine)
                image = machine.emit_object(module)
            disk.write("kernels", key, image)
        engine = llvm.create_mcjit_compiler(_parsed("", None), machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(image))
        engine.finalize_object()
        return Code(engine.get_function_address("kernel"), engine)
