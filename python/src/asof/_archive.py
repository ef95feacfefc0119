"""Packs folders as bytes, to send them between machines."""

import io
import os
import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from ._types import AsofError


def pack(parts: Sequence[Path], *, follow_links: bool) -> bytes:
    def plain(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        # The same contents must give the same bytes, which name a batch.
        entry.mtime = 0
        # An agent's link could point anywhere on the machine that unpacks it.
        return entry if entry.isfile() or entry.isdir() or entry.islnk() else None

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", dereference=follow_links) as archive:
        for part in parts:
            archive.add(part, part.name, filter=plain)
    return packed.getvalue()


def unpack(packed: bytes, folder: Path) -> None:
    """`folder` appears whole or not at all."""
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        if hasattr(tarfile, "data_filter"):
            archive.extractall(partial, filter="data")
        else:
            # Python has extraction filters from 3.10.12 and 3.11.4 on.
            archive.extractall(partial, [_checked(entry) for entry in archive])
    partial.rename(folder)


def _checked(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """Refuses what `pack` does not write, and drops the sender's owner and special mode bits."""
    paths = PurePosixPath(entry.name), PurePosixPath(entry.linkname)
    escapes = any(path.is_absolute() or ".." in path.parts for path in paths)
    if escapes or not (entry.isfile() or entry.isdir() or entry.islnk()):
        raise AsofError(f"{entry.name!r} is not a plain file or folder within its archive")
    entry.mode = entry.mode & 0o755 | (0o700 if entry.isdir() else 0o600)
    entry.uid, entry.gid, entry.uname, entry.gname = os.geteuid(), os.getegid(), "", ""
    return entry
