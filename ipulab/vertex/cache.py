"""The disk cache of compiled vertices. It only saves time, so no fault in it is ever an error."""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """Where compiled vertices are kept. `IPULAB_CACHE_DIR` overrides the usual place."""
    root = os.environ.get("IPULAB_CACHE_DIR") or platformdirs.user_cache_dir("ipulab")
    return Path(os.path.expanduser(root)) / "vertices"


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def read(key: str) -> bytes | None:
    """The object code stored under a key, if it is there and whole."""
    try:
        entry = (cache_folder() / key).read_bytes()
    except OSError:
        return None
    checksum, code = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
    return code if checksum == _checksum(key, code) else None


def write(key: str, code: bytes) -> None:
    """Store object code. It is renamed into place, so another kernel sees all of it or none."""
    folder = cache_folder()
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as private:
            draft = Path(private) / key
            draft.write_bytes(_checksum(key, code) + code)
            draft.replace(folder / key)
