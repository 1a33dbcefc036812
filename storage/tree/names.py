"""Which names a path may have, whatever the ignore rules say."""

import os
import re

from patchdiff_hub.protocol.limits import PATH_BYTES
from patchdiff_hub.protocol.refusals import Refusal, invalid

NAME_BYTES = 255  # Of one file or directory, on every common disk.
PATH_NAMES = 64  # Each costs a look at the disk, and no real tree is half as deep.
STATE_DIRECTORY = ".patchdiff"
TEMPORARY_PREFIX = ".patchdiff-save-"

# Other disks take these for the plain name: any case, Windows' trailing dots, streams and short
# names, and the code points that HFS+ skips.
_RESERVED = re.compile(
    rf"(?:\.git|git~1|\.patchdiff)[. ]*(?::.*)?|{re.escape(TEMPORARY_PREFIX)}.*", re.I | re.DOTALL
)
_SKIPPED = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def _is_reserved(name: str) -> bool:
    return _RESERVED.fullmatch(name if name.isascii() else _SKIPPED.sub("", name)) is not None


def check_names(path: str) -> None:
    """Refuse a relative path that no disk or database could hold, or that is git's or the hub's."""
    try:
        raw = path.encode()
    except UnicodeEncodeError:
        raise invalid(f"The path {path[:80]!a} is not valid Unicode. Use another name.") from None
    names = raw.split(b"/")
    if len(raw) > PATH_BYTES or len(names) > PATH_NAMES or max(map(len, names)) > NAME_BYTES:
        raise invalid(
            f"The path {path[:80]}… is too long: the limit is {PATH_BYTES:,} bytes in "
            f"{PATH_NAMES} names of {NAME_BYTES} bytes each. Use a shorter one."
        )
    if any(map(_is_reserved, path.split("/"))):
        raise forbidden(path, "belongs to git or to the hub")


def spelled_as_on_disk(root: str, path: str) -> bool:
    """Whether an existing path has the disk's own spelling, if the disk folds case or accents."""
    directory = root
    for name in path.split("/"):
        may_be_folded = not name.isascii() or (
            name != name.swapcase() and os.path.lexists(f"{directory}/{name.swapcase()}")
        )
        if may_be_folded and name not in os.listdir(directory):
            return False
        directory += f"/{name}"
    return True


def forbidden(path: str, cause: str) -> Refusal:
    return Refusal(
        "forbidden_path",
        f"{path} {cause}, so the hub neither reads nor writes it. "
        "Use a path inside the root that git does not ignore.",
        path=path,
    )
