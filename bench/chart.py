"""The race as an SVG bar chart. It has no background, and its colours suit light and dark."""

from html import escape

from bench.harness import Rows

WIDTH, LABELS, NOTES, ROW, BAR = 800, 220, 190, 28, 18
OURS, THEIRS, LOST, INK = "#2f81f7", "#8b949e", "#e5534b", "#768390"
TITLES = {"disjoint": "Each agent in a file of its own", "hot-file": "All agents in one file"}


def draw(rows: Rows) -> str:
    scale = (WIDTH - LABELS - NOTES) / max(row["edits/s"] for row in rows)
    y, parts = 20, [_text(0, 20, "One-line edits a second, 16 agents", 'font-size="17"', True)]
    for shape, title in TITLES.items():
        y += ROW + 10
        parts.append(_text(0, y, title, bold=True))
        for number, row in enumerate(row for row in rows if row["shape"] == shape):
            y += ROW
            length = max(row["edits/s"] * scale, 1)
            share = row["lost"] / max(row["acknowledged"], 1)
            kept = length * (1 - share)
            loss = f"{share:.0%} of them lost" if share >= 0.01 else f"{row['lost'] or 'none'} lost"
            parts += [
                _text(LABELS - 10, y, row["through"], 'text-anchor="end"', not number),
                _bar(LABELS, y, kept, THEIRS if number else OURS),
                _bar(LABELS + kept, y, length - kept, LOST),
                _text(LABELS + length + 8, y, f"{row['edits/s']:,.0f}, {loss}", bold=not number),
            ]
    size = f'width="{WIDTH}" height="{y + 16}" viewBox="0 0 {WIDTH} {y + 16}"'
    style = f'font-family="system-ui, sans-serif" font-size="14" fill="{INK}"'
    title = "<title>Edits a second, and edits lost, through the hub and its alternatives</title>"
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {style}>'
    return "\n".join([opening, title, *filter(None, parts), "</svg>\n"])


def _text(x: float, y: float, words: str, attributes: str = "", bold: bool = False) -> str:
    weight = 600 if bold else 400
    return f'<text x="{x:.0f}" y="{y}" font-weight="{weight}" {attributes}>{escape(words)}</text>'


def _bar(x: float, y: float, width: float, colour: str) -> str:
    box = f'x="{x:.1f}" y="{y - BAR + 4}" width="{width:.1f}" height="{BAR}"'
    return f'<rect {box} fill="{colour}"/>' if width else ""
