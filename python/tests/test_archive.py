"""Unpacking on a Python whose tarfile has no extraction filters."""

import io
import tarfile
from pathlib import Path

import pytest

from asof import AsofError
from asof._archive import pack, unpack


@pytest.fixture(autouse=True)
def without_filters(monkeypatch: pytest.MonkeyPatch) -> None:
    extract = tarfile.TarFile.extractall
    if hasattr(tarfile, "data_filter"):
        monkeypatch.setattr(tarfile.TarFile, "extraction_filter", lambda _, entry, path: entry)
        monkeypatch.delattr(tarfile, "data_filter")
    monkeypatch.setattr(
        tarfile.TarFile, "extractall", lambda self, path, members: extract(self, path, members)
    )


def test_a_folder_arrives_without_its_special_mode_bits(tmp_path: Path) -> None:
    sent = tmp_path / "from" / "tool"
    sent.parent.mkdir()
    sent.write_text("text")
    sent.chmod(0o4777)
    unpack(pack([sent.parent], follow_links=False), tmp_path / "to")
    arrived = tmp_path / "to" / "from" / "tool"
    assert (arrived.read_text(), arrived.stat().st_mode & 0o7777) == ("text", 0o755)


@pytest.mark.parametrize(
    ("name", "kind", "target"),
    [("../out", tarfile.REGTYPE, ""), ("a", tarfile.SYMTYPE, "b"), ("a", tarfile.LNKTYPE, "../b")],
)
def test_nothing_leads_out_of_the_folder(
    tmp_path: Path, name: str, kind: bytes, target: str
) -> None:
    entry, packed = tarfile.TarInfo(name), io.BytesIO()
    entry.type, entry.linkname = kind, target
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(entry)
    with pytest.raises(AsofError, match="not a plain file"):
        unpack(packed.getvalue(), tmp_path / "to")
    assert not (tmp_path / "out").exists()
