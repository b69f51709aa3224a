"""What the libraries export, as plain data. `const` is left out, as it does not affect a call."""

import re
from pathlib import Path
from typing import NamedTuple

RUNTIME_DECLARATIONS = """
aclError aclInit(char* configPath)
aclError aclFinalize()
aclError aclFinalizeReference(uint64_t* refCount)
char* aclGetRecentErrMsg()
char* aclrtGetSocName()
aclError aclrtGetDeviceCount(uint32_t* count)
aclError aclrtSetDevice(int32_t deviceId)
aclError aclrtGetDevice(int32_t* deviceId)
aclError aclrtResetDevice(int32_t deviceId)
aclError aclrtSynchronizeDevice()
aclError aclrtDeviceCanAccessPeer(int32_t* canAccessPeer, int32_t deviceId, int32_t peerDeviceId)
aclError aclrtDeviceEnablePeerAccess(int32_t peerDeviceId, uint32_t flags)
aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode)
aclError aclrtGetDeviceSatMode(aclrtFloatOverflowMode* mode)
aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId)
aclError aclrtDestroyContext(aclrtContext context)
aclError aclrtSetCurrentContext(aclrtContext context)
aclError aclrtGetCurrentContext(aclrtContext* context)
aclError aclrtCtxSetSysParamOpt(aclSysParamOpt opt, int64_t value)
aclError aclrtCreateStream(aclrtStream* stream)
aclError aclrtDestroyStream(aclrtStream stream)
aclError aclrtSynchronizeStream(aclrtStream stream)
aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy)
aclError aclrtFree(void* devPtr)
aclError aclrtMallocHost(void** hostPtr, size_t size)
aclError aclrtFreeHost(void* hostPtr)
aclError aclrtMemcpy(void* dst, size_t destMax, void* src, size_t count, aclrtMemcpyKind kind)
aclError aclrtMemcpyAsync(void* dst, size_t destMax, void* src, size_t count,
    aclrtMemcpyKind kind, aclrtStream stream)
aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count)
aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count,
    aclrtStream stream)
aclError aclrtGetMemInfo(aclrtMemAttr attr, size_t* free, size_t* total)
"""

META_DECLARATIONS = """
aclTensor* aclCreateTensor(int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
    int64_t* stride, int64_t offset, aclFormat format, int64_t* storageDims,
    uint64_t storageDimsNum, void* tensorData)
aclScalar* aclCreateScalar(void* value, aclDataType dataType)
aclIntArray* aclCreateIntArray(int64_t* value, uint64_t size)
aclFloatArray* aclCreateFloatArray(float* value, uint64_t size)
aclBoolArray* aclCreateBoolArray(bool* value, uint64_t size)
aclTensorList* aclCreateTensorList(aclTensor** value, uint64_t size)
aclnnStatus aclDestroyTensor(aclTensor* tensor)
aclnnStatus aclDestroyScalar(aclScalar* scalar)
aclnnStatus aclDestroyIntArray(aclIntArray* array)
aclnnStatus aclDestroyFloatArray(aclFloatArray* array)
aclnnStatus aclDestroyBoolArray(aclBoolArray* array)
aclnnStatus aclDestroyTensorList(aclTensorList* array)
aclnnStatus aclGetViewShape(aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum)
aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor)
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor)
"""

PLANNER_RESULTS = (("uint64_t*", "workspaceSize"), ("aclOpExecutor**", "executor"))
LAUNCHER_PARAMETERS = (
    ("void*", "workspace"),
    ("uint64_t", "workspaceSize"),
    ("aclOpExecutor*", "executor"),
    ("aclrtStream", "stream"),
)

DTYPE_GROUPS = {
    "integer": "i8 i16 i32 i64 u8",
    "unsigned": "u16 u32 u64",
    "floating": "f16 bf16 f32 f64",
    "complex": "c64 c128",
    "any": "bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128",
}
NON_TENSOR_TYPES = {
    "scalar": "aclScalar*",
    "int_array": "aclIntArray*",
    "bool_array": "aclBoolArray*",
    "float_array": "aclFloatArray*",
    "string": "char*",
} | {name: name for name in "bool int int8_t int64_t uint64_t float double aclDataType".split()}


class Prototype(NamedTuple):
    library: str  # in the split layout
    returns: str
    parameters: tuple[tuple[str, str], ...]  # (C type, name)


class Parameter(NamedTuple):
    name: str
    c_type: str
    is_written: bool = False
    dtypes: tuple[str, ...] = ()
    ranks: tuple[int, int] = (0, 8)
    flags: tuple[str, ...] = ()


class Operator(NamedTuple):
    library: str
    parameters: tuple[Parameter, ...]


def _parse_parameter(word, earlier):
    pattern = r"([>&]?)(\w+):([=\w,]+)(?:@(\d)-(\d))?((?:/\w+)*)"
    mark, name, kind, low, high, flags = re.fullmatch(pattern, word).groups()
    # `bool` is a dtype too: an input tensor of that dtype alone must state its ranks.
    if kind in NON_TENSOR_TYPES and not mark and not low and not (flags and kind == "bool"):
        return Parameter(name, NON_TENSOR_TYPES[kind], flags=tuple(flags.split("/")[1:]))
    if kind.startswith("="):
        dtypes = earlier[kind[1:]].dtypes
    else:
        dtypes = tuple(" ".join(DTYPE_GROUPS.get(part, part) for part in kind.split(",")).split())
    flags = tuple(flags.split("/")[1:])
    c_type = "aclTensorList*" if "list" in flags else "aclTensor*"
    return Parameter(name, c_type, bool(mark), dtypes, (int(low or 0), int(high or 8)), flags)


def _read_operators():
    for line in Path(__file__).with_name("operators.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            name, library, *words = line.split()
            parameters = {}
            for word in words:
                parameter = _parse_parameter(word, parameters)
                parameters[parameter.name] = parameter
            yield name, Operator(f"libopapi_{library}.so", tuple(parameters.values()))


def _declared_prototypes(library, declarations):
    for returns, name, listed in re.findall(r"(\S+) (\w+)\(([^)]*)\)", declarations):
        parameters = tuple(tuple(part.split()) for part in listed.split(",") if part)
        yield name, Prototype(library, returns, parameters)


def _operator_prototypes():
    for name, (library, parameters) in OPERATORS.items():
        planned = tuple((each.c_type, each.name) for each in parameters) + PLANNER_RESULTS
        yield f"aclnn{name}GetWorkspaceSize", Prototype(library, "aclnnStatus", planned)
        yield f"aclnn{name}", Prototype(library, "aclnnStatus", LAUNCHER_PARAMETERS)


OPERATORS = dict(_read_operators())
PROTOTYPES = {
    **dict(_declared_prototypes("libacl_rt.so", RUNTIME_DECLARATIONS)),
    **dict(_declared_prototypes("libnnopbase.so", META_DECLARATIONS)),
    **dict(_operator_prototypes()),
}
DTYPES = {
    name: {each.name: each.dtypes for each in operator.parameters if each.dtypes}
    for name, operator in OPERATORS.items()
}
