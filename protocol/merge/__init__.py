"""Three-way merging by line."""

from patchdiff_hub.protocol.diff import diff_lines
from patchdiff_hub.protocol.merge.outcomes import Conflicts, Merged, Region, Side
from patchdiff_hub.protocol.text import split_lines

__all__ = ["Conflicts", "Merged", "Region", "Side", "merge"]


def merge(
    path: str, base: str, present: str, incoming: str, *, prefer: Side | None = None
) -> Merged | Conflicts:
    """Both sides' changes to `base`, or the regions where they conflict."""
    old = split_lines(base)
    sides = split_lines(present), split_lines(incoming)
    changes = sorted(
        (hunk.old_start, hunk.old_end, side, hunk.new_end - hunk.new_start)
        for side in (0, 1)
        for hunk in diff_lines(old, sides[side])
    )
    out: list[str] = []
    regions, warnings = [], []
    shift = [0, 0]
    done = index = 0
    while index < len(changes):
        start, end = changes[index][:2]
        firsts = [start + moved for moved in shift]
        touched = set()
        while index < len(changes) and (
            changes[index][0] < end or not touched or (changes[index][:2] == (start, end))
        ):
            low, high, side, size = changes[index]
            end = max(end, high)
            shift[side] += size - (high - low)
            touched.add(side)
            index += 1
        spans = [range(first, end + moved) for first, moved in zip(firsts, shift, strict=True)]
        texts = [lines[span.start : span.stop] for lines, span in zip(sides, spans, strict=True)]
        out += old[done:start]
        done = end
        if len(touched) == 1:
            out += texts[touched.pop()]
        elif texts[0] == texts[1]:
            out += texts[0]
            warnings.append("Both sides made the same change; it counts once.")
        elif prefer:
            out += texts[prefer == "incoming"]
        else:
            message = "Both sides changed the same lines."
            regions.append(Region(range(start, end), spans[0], spans[1], "overlap", message))
    if regions:
        return Conflicts(tuple(regions))
    return Merged("".join(out + old[done:]), tuple(warnings))
