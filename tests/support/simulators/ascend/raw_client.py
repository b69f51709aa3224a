"""A bare ctypes caller for the simulator's own tests. It takes no precautions of its own."""

import ctypes
import os
from pathlib import Path

import numpy as np

from .abi import PROTOTYPES
from .dtypes import BY_CODE

CODES = {dtype: code for code, dtype in BY_CODE.items()}
ND_FORMAT = 2
TO_DEVICE, TO_HOST, ON_DEVICE = 1, 2, 3
BY_VALUE = {
    "bool": ctypes.c_bool,
    "int8_t": ctypes.c_int8,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "char*": ctypes.c_char_p,
    "aclrtStream": ctypes.c_void_p,
    "aclrtContext": ctypes.c_void_p,
}


class Failure(Exception):
    """Its arguments are the status and the message."""


def _ctype(name):
    return BY_VALUE.get(name, ctypes.c_void_p if "*" in name else ctypes.c_int)


def _int64s(values):
    return (ctypes.c_int64 * len(values))(*values)


class Client:
    """Has each C function as an attribute, which raises Failure for a non-zero status."""

    def __init__(self):
        folder = Path(os.environ["ASCEND_HOME_PATH"], "lib64")
        libraries = {each.library for each in PROTOTYPES.values()}
        libraries = {name: ctypes.CDLL(folder / name) for name in libraries}
        for name, (library, returns, parameters) in PROTOTYPES.items():
            function = getattr(libraries[library], name)
            function.argtypes = [_ctype(c_type) for c_type, _ in parameters]
            function.restype = _ctype(returns)
            if "*" not in returns:
                function.errcheck = self._check
            setattr(self, name, function)
        self.contents = {}  # tensor -> (address, shape, dtype)

    def _check(self, status, function, arguments):
        if status:
            raise Failure(status, self.aclGetRecentErrMsg().decode())

    def make(self, function, *arguments):
        result = ctypes.c_uint64()
        function(ctypes.byref(result), *arguments)
        return result.value

    def malloc(self, size):
        return self.make(self.aclrtMalloc, size, 0)

    def view(self, address, shape, dtype="f4", strides=None, offset=0):
        code, strides = CODES[np.dtype(dtype)], strides and _int64s(strides)
        layout = (_int64s(shape), len(shape), code, strides, offset, ND_FORMAT, None, 0)
        tensor = self.aclCreateTensor(*layout, address)
        self.contents[tensor] = address, shape, dtype
        return tensor

    def empty(self, shape, dtype="f4"):
        return self.view(self.malloc(np.empty(shape, dtype).nbytes or 1), shape, dtype)

    def tensor(self, values, dtype="f4"):
        values = np.array(values, dtype, order="C")
        tensor = self.empty(values.shape, dtype)
        address, size = self.contents[tensor][0], values.nbytes
        self.aclrtMemcpy(address, size, values.ctypes.data, size, TO_DEVICE)
        return tensor

    def scalar(self, value, dtype="f4"):
        value = np.array(value, dtype)
        return self.aclCreateScalar(value.ctypes.data, CODES[value.dtype])

    def ints(self, *values):
        return self.aclCreateIntArray(_int64s(values), len(values))

    def tensors(self, *members):
        return self.aclCreateTensorList(_int64s(members), len(members))

    def plan(self, operator, *arguments):
        size, executor = ctypes.c_uint64(), ctypes.c_void_p()
        planner = getattr(self, f"aclnn{operator}GetWorkspaceSize")
        planner(*arguments, ctypes.byref(size), ctypes.byref(executor))
        return size.value, executor.value

    def launch(self, operator, *arguments, stream=None):
        size, executor = self.plan(operator, *arguments)
        getattr(self, f"aclnn{operator}")(size and self.malloc(size), size, executor, stream)

    def peek(self, tensor):
        address, shape, dtype = self.contents[tensor]
        values = np.empty(shape, dtype)
        self.aclrtMemcpy(values.ctypes.data, values.nbytes, address, values.nbytes, TO_HOST)
        return values

    def read(self, tensor):
        self.aclrtSynchronizeDevice()
        return self.peek(tensor)

    def compute(self, operator, *arguments, shape, dtype="f4"):
        """Runs an operator whose one output comes last."""
        out = self.empty(shape, dtype)
        self.launch(operator, *arguments, out)
        return self.read(out)
