"""The C types, constants and runtime functions of CANN that the backend uses."""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

CONSTANTS = {
    "ACL_SUCCESS": 0,
    "ACL_ERROR_REPEAT_INITIALIZE": 100002,
    "ACL_ERROR_RT_MEMORY_ALLOCATION": 207001,
    "ACLNN_ERR_INNER_FIND_KERNEL_ERROR": 561003,
    "ACLNN_ERR_INNER_OPP_PATH_NOT_FOUND": 561107,
    "ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND": 561112,
    "ACL_ERROR_RT_AICORE_TIMEOUT": 507014,
    "ACL_ERROR_RT_AICORE_EXCEPTION": 507015,
    "ACL_ERROR_RT_AICORE_TRAP_EXCEPTION": 507016,
    "ACL_ERROR_RT_AICPU_TIMEOUT": 507017,
    "ACL_ERROR_RT_AICPU_EXCEPTION": 507018,
    "ACL_ERROR_RT_VECTOR_CORE_TIMEOUT": 507034,
    "ACL_ERROR_RT_VECTOR_CORE_EXCEPTION": 507035,
    "ACL_ERROR_RT_VECTOR_CORE_TRAP_EXCEPTION": 507036,
    "ACL_MEMCPY_HOST_TO_DEVICE": 1,
    "ACL_MEMCPY_DEVICE_TO_HOST": 2,
    "ACL_MEM_MALLOC_HUGE_FIRST": 0,
    "ACL_RT_OVERFLOW_MODE_INFNAN": 1,
    "ACL_FORMAT_NCHW": 0,
    "ACL_FORMAT_ND": 2,
    "ACL_FORMAT_NCDHW": 30,
    "ACL_FORMAT_NCL": 47,
    "KEEP_DTYPE": 0,
}

DATA_TYPES = {
    "bool": ("ACL_BOOL", 12),
    "int8": ("ACL_INT8", 2),
    "int16": ("ACL_INT16", 6),
    "int32": ("ACL_INT32", 3),
    "int64": ("ACL_INT64", 9),
    "uint8": ("ACL_UINT8", 4),
    "uint16": ("ACL_UINT16", 7),
    "uint32": ("ACL_UINT32", 8),
    "uint64": ("ACL_UINT64", 10),
    "float16": ("ACL_FLOAT16", 1),
    "bfloat16": ("ACL_BF16", 27),
    "float32": ("ACL_FLOAT", 0),
    "float64": ("ACL_DOUBLE", 11),
    "complex64": ("ACL_COMPLEX64", 16),
    "complex128": ("ACL_COMPLEX128", 17),
}

_BY_VALUE: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "int": ctypes.c_int,
    "int8_t": ctypes.c_int8,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "aclnnStatus": ctypes.c_int32,
    "aclrtStream": ctypes.c_void_p,
    "aclrtContext": ctypes.c_void_p,
    "char*": ctypes.c_char_p,
    **dict.fromkeys(
        """aclError aclDataType aclFormat aclrtMemcpyKind aclrtMemMallocPolicy
        aclrtFloatOverflowMode""".split(),
        ctypes.c_int,
    ),
}


class Prototype(NamedTuple):
    """C type names, without `const`."""

    returns: str
    parameters: tuple[str, ...]

    def apply_to(self, function: Any) -> None:
        function.restype, *function.argtypes = [
            ctypes.c_void_p if name.endswith("*") and name not in _BY_VALUE else _BY_VALUE[name]
            for name in (self.returns, *self.parameters)
        ]


PROTOTYPES: dict[str, Prototype] = {}
"""Every function that may be bound. Operators add theirs when they are declared."""


def declare(name: str, returns: str, parameters: str = "") -> None:
    PROTOTYPES[name] = Prototype(returns, tuple(parameters.split()))


declare("aclInit", "aclError", "char*")
declare("aclFinalize", "aclError")
declare("aclGetRecentErrMsg", "char*")
declare("aclrtGetDeviceCount", "aclError", "uint32_t*")
declare("aclrtSetDevice", "aclError", "int32_t")
declare("aclrtResetDevice", "aclError", "int32_t")
declare("aclrtSetDeviceSatMode", "aclError", "aclrtFloatOverflowMode")
declare("aclrtGetDeviceSatMode", "aclError", "aclrtFloatOverflowMode*")
declare("aclrtGetCurrentContext", "aclError", "aclrtContext*")
declare("aclrtSetCurrentContext", "aclError", "aclrtContext")
declare("aclrtCreateStream", "aclError", "aclrtStream*")
declare("aclrtDestroyStream", "aclError", "aclrtStream")
declare("aclrtSynchronizeStream", "aclError", "aclrtStream")
declare("aclrtMalloc", "aclError", "void** size_t aclrtMemMallocPolicy")
declare("aclrtFree", "aclError", "void*")
declare("aclrtMemcpy", "aclError", "void* size_t void* size_t aclrtMemcpyKind")
declare(
    "aclCreateTensor",
    "aclTensor*",
    "int64_t* uint64_t aclDataType int64_t* int64_t aclFormat int64_t* uint64_t void*",
)
declare("aclCreateScalar", "aclScalar*", "void* aclDataType")
declare("aclCreateIntArray", "aclIntArray*", "int64_t* uint64_t")
declare("aclCreateBoolArray", "aclBoolArray*", "bool* uint64_t")
declare("aclCreateTensorList", "aclTensorList*", "aclTensor** uint64_t")
declare("aclDestroyTensor", "aclnnStatus", "aclTensor*")
declare("aclDestroyScalar", "aclnnStatus", "aclScalar*")
declare("aclDestroyIntArray", "aclnnStatus", "aclIntArray*")
declare("aclDestroyBoolArray", "aclnnStatus", "aclBoolArray*")
declare("aclDestroyTensorList", "aclnnStatus", "aclTensorList*")
declare("aclSetAclOpExecutorRepeatable", "aclnnStatus", "aclOpExecutor*")
declare("aclDestroyAclOpExecutor", "aclnnStatus", "aclOpExecutor*")
