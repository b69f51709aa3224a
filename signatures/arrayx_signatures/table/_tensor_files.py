"""Reading a safetensors file, and replacing one in a single step.

`caller` is the name of the function that the user called, for the messages.
"""

from __future__ import annotations

import contextlib
import os
import stat
import zlib
from pathlib import Path
from typing import Any

import numpy

Tensors = dict[str, numpy.ndarray[Any, Any]]

# The library's NumPy reader cannot make these.
_FLOAT8 = {
    "F8_E4M3": "float8_e4m3fn",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2": "float8_e5m2",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}


def write(caller: str, path: str, tensors: Tensors, metadata: dict[str, str]) -> None:
    import safetensors.numpy

    target = Path(os.path.realpath(path))  # a link keeps pointing at the checkpoint
    if target.exists() and not target.is_file():
        raise OSError(f"{caller}: {path!r} exists and is not a regular file")
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.tmp")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    try:
        mode = stat.S_IMODE((target if target.exists() else draft).stat().st_mode)
        try:
            safetensors.numpy.save_file(tensors, draft, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(f"{caller}: could not write {path!r}: {error}") from None
        _flush(draft, os.O_RDWR)
        draft.chmod(mode)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # not every system can flush a folder
        _flush(target.parent, os.O_RDONLY)


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read(caller: str, path: str) -> tuple[Tensors, dict[str, str]]:
    import ml_dtypes  # also teaches NumPy the name "bfloat16"
    import safetensors

    Path(path).open("rb").close()  # for Python's own errors, which name the file
    try:
        with safetensors.safe_open(path, "numpy") as file:
            codes = {name: file.get_slice(name).get_dtype() for name in list(file.keys())}
            for name, code in codes.items():
                if code.partition("_")[0] in ("F4", "F6"):
                    raise TypeError(f"{caller}: {name!r} in {path!r} has the packed dtype {code}")
            tensors = {name: file.get_tensor(name) for name in codes if codes[name] not in _FLOAT8}
            metadata = file.metadata() or {}
        if len(tensors) < len(codes):
            whole = safetensors.deserialize(Path(path).read_bytes())  # type: ignore[no-untyped-call]
            for name, raw in whole:
                if raw["dtype"] in _FLOAT8:
                    dtype = getattr(ml_dtypes, _FLOAT8[raw["dtype"]])
                    tensors[name] = numpy.frombuffer(raw["data"], dtype).reshape(raw["shape"])
    except safetensors.SafetensorError as error:
        raise ValueError(
            f"{caller}: {path!r} is damaged, or is not a safetensors file: {error}"
        ) from None
    return tensors, metadata


def checksum(text: str, tensors: Tensors) -> str:
    total = zlib.crc32(text.encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].reshape(-1).view("u1").data, total)
    return f"{total:08x}"


def types_checksum(tensors: Tensors) -> str:
    """The same bytes would also fit another dtype or shape."""
    arrays = [tensors[name] for name in sorted(tensors)]
    text = "".join(" ".join(map(str, [x.dtype.name, *x.shape])) + "\n" for x in arrays)
    return f"{zlib.crc32(text.encode()):08x}"
