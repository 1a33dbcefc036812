"""A workspace belongs to the repository that first names its root commits."""

import re
from typing import Any, Literal

from patchdiff_hub.protocol.refusals import Refusal, invalid
from patchdiff_hub.protocol.sync import limits
from patchdiff_hub.protocol.sync.fields import check_list

Verdict = Literal["claimed", "verified", "adopted", "unchecked"]

_COMMIT = re.compile(r"[0-9a-fA-F]{40}([0-9a-fA-F]{24})?")


def check_roots(value: Any, where: str) -> frozenset[str]:
    roots = check_list(value, where, limits.ROOTS_PER_CALL)
    if not all(isinstance(root, str) and _COMMIT.fullmatch(root) for root in roots):
        raise invalid(f"`{where}` must hold whole commit ids, of 40 or 64 hex digits.")
    return frozenset(root.lower() for root in roots)


def judge(held: frozenset[str], offered: frozenset[str] | None, *, adopt: bool) -> Verdict:
    """Unless this refuses, the offered roots join the claim. None is a client outside git."""
    if offered is None:
        return "unchecked"
    if not held:
        return "claimed" if offered else "unchecked"
    if not offered:
        cause = "This repository has no commit yet, so it cannot show that the workspace is its own"
        raise _refused("no_commit_yet", f"{cause}. Commit first, or use another workspace.", held)
    if held.isdisjoint(offered) and not adopt:
        message = "The workspace belongs to another repository. Use another, or adopt this one."
        raise _refused("claimed_by_other_repository", message, held)
    if len(held | offered) > limits.ROOTS_PER_CLAIM:
        raise invalid(f"A claim holds {limits.ROOTS_PER_CLAIM:,} roots. Use another workspace.")
    return "adopted" if held.isdisjoint(offered) else "verified"


def _refused(reason: str, message: str, held: frozenset[str]) -> Refusal:
    return Refusal("claimed", message, reason=reason, held_by_roots=sorted(held))
