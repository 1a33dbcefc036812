"""The `.git` of a checkout: a repository of its own at the root's HEAD, with borrowed objects.

Nothing is registered in the root's repository. Git runs on that, and on a directory that the hub
has just made, but never on the checkout's `.git`, where a command may have written anything.
"""

import os
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from patchdiff_hub.protocol.limits import MIB
from patchdiff_hub.storage.checkouts.checkout import Checkout
from patchdiff_hub.storage.checkouts.folder import PLAIN, Blob, Folder, fingerprint
from patchdiff_hub.storage.roots import enclosing_repository
from patchdiff_hub.storage.tree import Tree, git
from patchdiff_hub.storage.tree.stamps import read_regular

# What decides how files compare, and who commits. None of these names a program.
_SETTINGS = (
    r"^(core\.(autocrlf|eol|filemode|ignorecase|precomposeunicode|excludesfile)"
    r"|user\.(name|email)|extensions\.objectformat)$"
)
_REF = re.compile(rb"^\w+ refs/(?:heads|tags|remotes)/.*\n", re.MULTILINE)


def mirror(checkout: Checkout, tree: Tree, *, discard: bool) -> None:
    """With `discard`, whatever was done to the checkout's repository is undone as well."""
    top = enclosing_repository(tree.root)
    if top is None:
        return
    folder, digests = checkout.folder, checkout.records.notes.mirrors
    own = os.path.realpath(top / (_line(top / ".git").removeprefix("gitdir: ") or ".git"))
    refs = git.run(str(top), own, "show-ref", "--head")
    first = refs.partition(b"\n")[0]
    head = first.removesuffix(b" HEAD").decode() if first.endswith(b" HEAD") else None

    def state() -> str:
        status = folder.status(".git")
        if discard:
            return f"{head} {sha256(refs).hexdigest()} {status and fingerprint(status)}"
        return f"{head} {status is not None}"

    if digests.get(".git") == state():
        return
    made = Folder(checkout.staging / "git")
    made.path.mkdir()
    _make(made, top, own, tree.root, head, refs)
    if discard or not os.path.isdir(folder.path / ".git") or (folder.path / ".git").is_symlink():
        folder.remove(".git")
    elif folder.status(".git/config"):
        made.remove("config")
    for file in made.path.rglob("*"):
        if file.is_file():
            with suppress(NotADirectoryError):
                name = f".git/{file.relative_to(made.path)}"
                folder.write(name, Blob.of(file.read_bytes(), PLAIN))
    digests[".git"] = state()


def _make(made: Folder, top: Path, own: str, root: Path, head: str | None, refs: bytes) -> None:
    def write(name: str, content: bytes) -> None:
        made.write(name, Blob.of(content, PLAIN))

    def run(command: git.Command, *arguments: str) -> str:
        return git.run(str(made.path), str(made.path), command, *arguments).decode().strip()

    common = Path(os.path.realpath(os.path.join(own, _line(Path(own, "commondir")))))
    outer_rules = [above / ".gitignore" for above in root.parents if above.is_relative_to(top)]
    config = _config(git.run(str(top), own, "config", "-z", "--get-regexp", _SETTINGS))
    write("HEAD", b"ref: refs/heads/main\n")
    write("config", config + b"[user]\n\tname = PatchDIFF\n\temail = patchdiff@localhost\n")
    write("refs/heads/.keep", b"")
    write("objects/info/alternates", bytes(common / "objects") + b"\n")
    write("info/exclude", b"\n".join(map(_read, [common / "info/exclude", *outer_rules[::-1]])))
    if shallow := _read(common / "shallow"):
        write("shallow", shallow)
    if root == top:
        write("packed-refs", b"".join(_REF.findall(refs)))
    elif head:
        subtree = f"{head}:{root.relative_to(top)}"
        head = run("commit-tree", "--no-gpg-sign", "-m", f"The root at {head}", subtree)
    if head:
        run("read-tree", "--no-recurse-submodules", head)
        write("HEAD", f"{head}\n".encode())
    write("config", config)


def _config(settings: bytes) -> bytes:
    # A split index would leave files behind at every change of HEAD.
    lines = [b"[core]\n\trepositoryformatversion = 1\n\tsplitIndex = false\n"]
    for entry in settings.split(b"\0")[:-1]:
        key, has_value, value = entry.partition(b"\n")
        quoted = re.sub(rb'["\\]', rb"\\\g<0>", value).replace(b"\n", rb"\n")
        lines.append(b'[%b]\n\t%b = "%b"\n' % (*key.split(b"."), quoted if has_value else b"true"))
    return b"".join(lines)


def _read(path: Path) -> bytes:
    try:
        return read_regular(str(path), 8 * MIB)
    except OSError:
        return b""


def _line(path: Path) -> str:
    return os.fsdecode(_read(path)).rstrip("\r\n")
