"""A file's contents at one moment, and a change from one to the next."""

from dataclasses import dataclass, field
from hashlib import sha256
from typing import Self

from patchdiff_hub.protocol.deltas import Difference, compare
from patchdiff_hub.protocol.encoding import check_size


@dataclass(frozen=True, slots=True)
class Text:
    content: str = field(compare=False, repr=False)
    sha: bytes

    @classmethod
    def of(cls, content: str, path: str) -> Self:
        data = content.encode()
        check_size(path, len(data))
        return cls(content, sha256(data).digest())


@dataclass(frozen=True, slots=True)
class File:
    text: Text
    executable: bool = False


def content_of(file: File | None) -> str:
    return file.text.content if file else ""


def sha_of(file: File | None) -> bytes | None:
    return file.text.sha if file else None


@dataclass(frozen=True, slots=True)
class Change:
    """What one commit does to one path. None is an absent file."""

    path: str
    before: File | None
    after: File | None
    difference: Difference
    renamed_from: str | None = None  # Where `after` stood when the commit began.
    removed_names: tuple[str, ...] = ()

    @classmethod
    def between(
        cls, path: str, before: File | None, after: File | None, renamed_from: str | None = None
    ) -> Self:
        return cls(
            path, before, after, compare(content_of(before), content_of(after)), renamed_from
        )
