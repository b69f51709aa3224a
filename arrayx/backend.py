"""What a package needs to add a kind of device. docs/backends.md walks through one."""

from arrayx_backends.array_api import ArrayAPIBackend
from arrayx_signatures.core.backend import Adopted, Backend, Buffer, Kernel, Memory
from arrayx_signatures.core.devices import register_backend as register

from ._public import publish

__all__ = ["Adopted", "ArrayAPIBackend", "Backend", "Buffer", "Kernel", "Memory", "register"]
publish(globals())
