"""Builds the extension modules. Everything else is declared in pyproject.toml."""

import compileall
import os
import sys
from glob import glob

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CORE = "signatures/arrayx_signatures/core"
GRAD = "grad/arrayx_grad"
CPU = "backends/arrayx_backends/cpu"

# These come after CFLAGS. A packager's -O2 must not slow the loops, but -O0 builds quickly.
LEVEL = "-O0" if "-O0" in os.environ.get("CFLAGS", "").split() else "-O3"
# No fused multiply-add: it would round differently from NumPy's separate steps.
FLAGS = (
    ["/std:c11", "/experimental:c11atomics"]
    if sys.platform == "win32"
    else [LEVEL, "-g0", "-ffp-contract=off", "-fno-strict-aliasing", "-Wno-array-bounds"]
)
# Calls into Python go through one jump less, which shows on small arrays.
FLAGS += ["-fno-plt"] if sys.platform == "linux" else []


class BuildWithBytecode(build_ext):
    """pip compiles installed modules to bytecode, but not those of an editable install."""

    def run(self) -> None:
        super().run()
        for folder in ("arrayx", "backends", "grad", "signatures") if self.editable_mode else ():
            compileall.compile_dir(folder, quiet=1)


def extension(name: str, folder: str, *flags: str) -> Extension:
    return Extension(
        name,
        [f"{folder}/{name.rpartition('.')[2]}.pyx"],
        include_dirs=[numpy.get_include(), f"{CORE}/src", f"{folder}/src"],
        depends=sorted({*glob(f"{folder}/src/*.h"), *glob(f"{CORE}/**/*.h", recursive=True)}),
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"),
            ("NPY_TARGET_VERSION", "NPY_2_0_API_VERSION"),
        ],
        extra_compile_args=FLAGS if sys.platform == "win32" else [*FLAGS, *flags],
    )


setup(
    ext_modules=cythonize(
        [
            extension("arrayx_signatures.core._native", CORE),
            extension("arrayx_signatures.core.rewriting._detours", f"{CORE}/rewriting"),
            extension("arrayx_backends.cpu._kernels", CPU),
            # These loops report no floating-point errors, and vectorise only if that is known.
            extension("arrayx_backends.cpu._factors", CPU, "-fno-trapping-math"),
            extension("arrayx_grad._tape", GRAD),
            extension("arrayx_grad._linearization", GRAD),
            extension("arrayx._jit._recorder", "arrayx/_jit"),
            extension("arrayx._jit._executor", "arrayx/_jit"),
            extension("arrayx._jit.loops._runtime", "arrayx/_jit/loops"),
        ],
        build_dir="build/cython",
        include_path=["signatures"],
        compiler_directives={"language_level": 3, "cdivision": True, "cpow": True},
    ),
    cmdclass={"build_ext": BuildWithBytecode},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
