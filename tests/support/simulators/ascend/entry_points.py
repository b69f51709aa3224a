"""The registry of the Python functions behind the C ones, and access to the caller's memory."""

from ctypes import c_uint64

from .status import INVALID_PARAM, Refusal

# What a function needs before it may run. Each level includes those below it.
NOTHING, USABLE_PROCESS, INITIALISATION, CONTEXT = range(4)

HANDLERS = {}


def implements(name, needs=CONTEXT):
    """Registers a handler. It returns None for success, or else the pointer it has made."""

    def register(handler):
        HANDLERS[name] = handler, needs
        return handler

    return register


def write_result(address, value, c_type=c_uint64):
    if not address:
        raise Refusal("a result pointer is NULL", INVALID_PARAM)
    c_type.from_address(address).value = value


def read_array(address, length, c_type):
    return tuple((c_type * length).from_address(address)[:]) if length else ()
