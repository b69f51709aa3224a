"""Compiled code on disk. Any trouble with it only means that the code is compiled again.

A file is named by the hash of its key. It holds a checksum of that key and the code, then the code.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import sys
from pathlib import Path

from .. import lazy

tempfile = lazy.Module("tempfile")

MAX_FILES = 2048


def _folder(kind: str) -> Path:
    if named := os.environ.get("ARRAYX_CACHE_DIR"):
        root = Path(named).expanduser()
    elif sys.platform == "win32":
        root = Path(os.environ.get("LOCALAPPDATA") or Path.home(), "arrayx")
    else:
        usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual, "arrayx")
    folder = root / kind
    folder.mkdir(0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if hasattr(os, "getuid") and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError(f"others could put code in {folder}")
    return folder


def _digest(key: str, code: bytes = b"") -> bytes:
    return hashlib.sha256(key.encode(errors="surrogatepass") + code).digest()


def read(kind: str, key: str) -> bytes | None:
    try:
        stored = (_folder(kind) / _digest(key).hex()).read_bytes()
    except (OSError, RuntimeError):  # the second means that there is no home folder
        return None
    checksum, code = stored[:32], stored[32:]
    return code if code and checksum == _digest(key, code) else None


def write(kind: str, key: str, code: bytes) -> None:
    with contextlib.suppress(OSError, RuntimeError):
        folder = _folder(kind)
        descriptor, draft = tempfile.mkstemp(dir=folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(_digest(key, code) + code)
            os.replace(draft, folder / _digest(key).hex())
        finally:
            Path(draft).unlink(missing_ok=True)
        if len(files := list(folder.iterdir())) > MAX_FILES:
            for path in sorted(files, key=os.path.getmtime)[: MAX_FILES // 4]:
                path.unlink(missing_ok=True)
