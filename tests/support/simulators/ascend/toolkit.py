"""Compiles the shared libraries into a folder laid out like a CANN toolkit."""

import hashlib
import json
import subprocess
import tempfile
from pathlib import Path

from .abi import PROTOTYPES

PACKAGE = Path(__file__).resolve().parent
SUPPORT = PACKAGE.parents[1]
CACHE = SUPPORT.parents[1] / "build" / "ascend-simulator"

RENAMED_LIBRARIES = {
    "split": {},
    "combined": {
        "libacl_rt.so": "libascendcl.so",
        "libopapi_math.so": "libopapi.so",
        "libopapi_nn.so": "libopapi.so",
        "libopapi_transformer.so": "libopapi.so",
    },
}

PREAMBLE = """
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
typedef int aclError, aclDataType, aclFormat, aclSysParamOpt, aclrtFloatOverflowMode,
    aclrtMemAttr, aclrtMemcpyKind, aclrtMemMallocPolicy;
typedef int32_t aclnnStatus;
typedef void *aclrtContext, *aclrtStream;
typedef void aclTensor, aclScalar, aclIntArray, aclFloatArray, aclBoolArray, aclTensorList,
    aclOpExecutor;
long long simulator_call(const char *, long long, const char *, ...);
"""

# The real library offers C++'s delete[], which aclGetViewShape calls for, through libstdc++.
ARRAY_DELETE = "void free(void *);\nvoid _ZdaPv(void *array) { free(array); }\n"
INTERNAL_ERROR = 500000


def environment(layout="split"):
    """Returns the variables that lead a process to the libraries, building them if need be."""
    sources = _library_sources(RENAMED_LIBRARIES[layout])
    recipe = [sources, str(SUPPORT), (PACKAGE / "bridge.c").read_text(), Path(__file__).read_text()]
    home = CACHE / f"{layout}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]}"
    if not home.exists():
        _install(sources, home)
    return {
        "ASCEND_HOME_PATH": str(home),
        "ASCEND_TOOLKIT_HOME": str(home),
        "ASCEND_AICPU_PATH": str(home),
        "ASCEND_OPP_PATH": str(home / "opp"),
    }


def _library_sources(renamed):
    sources = {"libnnopbase.so": PREAMBLE + ARRAY_DELETE}
    for name, prototype in PROTOTYPES.items():
        library = renamed.get(prototype.library, prototype.library)
        sources[library] = sources.get(library, PREAMBLE) + _entry_point(name, prototype)
    return sources


def _entry_point(name, prototype):
    _, returns, parameters = prototype
    declared, codes, passed = [], "", ""
    for position, (c_type, _) in enumerate(parameters):
        code, widened = _python_conversion(c_type)
        declared.append(f"{c_type} a{position}")
        codes += code
        passed += f", ({widened})a{position}"
    on_failure = 0 if returns.endswith("*") else INTERNAL_ERROR
    call = f'simulator_call("{name}", {on_failure}, "({codes})"{passed})'
    return f"{returns} {name}({', '.join(declared) or 'void'}) {{ return ({returns}){call}; }}\n"


def _python_conversion(c_type):
    if c_type in ("float", "double"):
        return "d", "double"
    if c_type in ("size_t", "uint64_t"):
        return "K", "unsigned long long"
    return "L", "long long"


def _install(sources, home):
    """Builds aside and renames, so that concurrent processes see all of it or nothing."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        staged = Path(scratch, "home")
        libraries = staged / "lib64"
        libraries.mkdir(parents=True)
        (staged / "opp").mkdir()
        folder = "-DSUPPORT_FOLDER=" + json.dumps(str(SUPPORT), ensure_ascii=False)
        bridge = (PACKAGE / "bridge.c").read_text()
        _compile(bridge, libraries / "libsimulator_bridge.so", folder)
        linking = [f"-L{libraries}", "-lsimulator_bridge", "-Wl,-rpath,$ORIGIN"]
        for library, source in sources.items():
            _compile(source, libraries / library, *linking)
        try:
            staged.rename(home)
        except OSError:
            if not home.exists():
                raise


def _compile(source, library, *options):
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", library, "-xc", "-"]
    subprocess.run([*command, *options], input=source, text=True, check=True)
