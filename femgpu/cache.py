"""Compiled code on disk. An entry is named by a hash of all that went into it, so none is ever stale."""

import contextlib
import functools
import hashlib
import os
import tempfile
from pathlib import Path

_DIGEST_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    if chosen := os.environ.get("FEMGPU_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "femgpu"


def entry(name: str, *ingredients: object) -> Path:
    return folder() / f"{name}-{hashlib.sha256(repr(ingredients).encode()).hexdigest()[:32]}"


@functools.cache
def sources(package: Path) -> str:
    """A hash of the Python files in a folder."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(package.glob("*.py")))).hexdigest()


def load(path: Path) -> bytes | None:
    """The stored bytes, or None if they are missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


def save(path: Path, content: bytes) -> None:
    """Store atomically, since processes share the folder. A folder that refuses only costs a recompile."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(path)
