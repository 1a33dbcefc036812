"""Whom a message is for."""

import re

from patchdiff_hub.protocol.graph import limits

# What stands before the @ of an e-mail address rules it out. A sentence's full stop is left off.
_MENTION = re.compile(r"(?<![\w.+%@-])@(\w(?:[\w.-]*\w)?)")


def mentions(text: str) -> list[str]:
    """The distinct `@label`s that could be an author's name, in order."""
    labels = dict.fromkeys(_MENTION.findall(text))
    return [label for label in labels if len(label) <= limits.AUTHOR_CHARS]
