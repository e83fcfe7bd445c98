"""A picture of the taxonomy: a row for each category, and a column for each subcategory."""

from collections.abc import Iterable, Mapping, Sequence

from PIL import Image

from partgraph.drawing.sheet import ACCENT, FAINT, HEADING, MARGIN, RULE, Sheet

CROP, GAP, NAMES, ARCS, LABEL = 76, 8, 110, 70, 34  # pixels


def taxonomy_picture(
    title: str,
    categories: Sequence[str],
    subcategories: Sequence[str],
    crops: Mapping[tuple[str, str | None], Image.Image | None],
    composed: Iterable[tuple[str, str]],
) -> Image.Image:
    """`crops` has an entry for each subcategory that a category has, and under None one for the whole object."""
    step = CROP + GAP
    legend = "A column is one subcategory, as each category has it. An arc runs to the dot of one that it contains."
    sheet = Sheet(NAMES + (len(subcategories) + 1) * step + GAP, ARCS + LABEL + len(categories) * step, title, legend)
    left = {None: MARGIN + NAMES} | {name: MARGIN + NAMES + GAP + n * step for n, name in enumerate(subcategories, 1)}
    top, base = {name: HEADING + ARCS + LABEL + n * step for n, name in enumerate(categories)}, HEADING + ARCS - 4
    for parent, child in composed:
        if parent in left and child in left:
            start, end = left[parent] + CROP // 2 - 6, left[child] + CROP // 2 + 6
            rise = min(ARCS - 8, 10 + abs(end - start) // 12)
            sheet.draw.arc((min(start, end), base - rise, max(start, end), base + rise), 180, 360, ACCENT, 2)
            sheet.draw.ellipse((end - 4, base - 4, end + 4, base + 4), ACCENT)
    for name in subcategories:
        middle, (owner, _, part) = left[name] + CROP // 2, name.rpartition("/")
        sheet.write((middle, base + 7), owner, CROP, 11, FAINT, "ma")
        sheet.write((middle, base + 20), part, CROP, 12, anchor="ma")
        rows = [top[category] + CROP // 2 for category in categories if (category, name) in crops]
        sheet.draw.line([(middle, base + LABEL + 2), (middle, max(rows, default=base + LABEL + 2))], RULE, 3)
    for category in categories:
        sheet.write((MARGIN, top[category] + CROP // 2), category, NAMES - GAP, 14, anchor="lm")
    for (category, column), crop in crops.items():
        x, y = left[column], top[category]
        sheet.draw.rectangle((x - 1, y - 1, x + CROP, y + CROP), "white", RULE)
        if crop:
            sheet.image.paste(crop.resize((CROP, CROP)), (x, y))
    return sheet.image
