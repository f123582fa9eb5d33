"""Compiled models on disk. The cache only ever saves time: any fault in it means compiling."""

import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

from bayesdr.glm._fast.machine import processor

LIBRARIES = ("pymc", "pytensor", "llvmlite")
SOURCES = ("glm", "responses")  # the packages that define and compile the models


def read(key: str) -> bytes | None:
    """What was written under this key, if it is there, intact and private to this user."""
    try:
        path = _path(key)
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:32], stored[32:]
    return content if checksum == _checksum(path, content) else None


def write(key: str, content: bytes) -> None:
    """Store atomically, so that parallel jobs never see part of a file."""
    with suppress(OSError):
        path = _path(key)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(_checksum(path, content) + content)
            draft.replace(path)


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


def _path(key: str) -> Path:
    root = os.environ.get("BAYESDR_CACHE") or platformdirs.user_cache_dir("bayesdr")
    folder = Path(root).expanduser() / "compiled"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if os.name == "posix" and (status.st_uid != os.getuid() or status.st_mode & 0o022):
        raise PermissionError(f"Other users can write to {folder}.")
    return folder / hashlib.sha256((key + _environment()).encode()).hexdigest()[:32]


@cache
def _environment() -> str:
    """All that machine code depends on besides the model's structure."""
    root = Path(__file__).parents[2]
    sources = [
        path.read_bytes() for name in SOURCES for path in sorted(root.glob(f"{name}/**/*.py"))
    ]
    return repr((sources, [version(name) for name in LIBRARIES], processor()))
