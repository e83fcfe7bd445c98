"""A picture of the context: a card for each pair of categories, with the strength and the layout."""

from collections.abc import Sequence

from PIL import Image

from partgraph.data.rows import Cue
from partgraph.drawing.sheet import ACCENT, FAINT, HEADING, INK, MARGIN, PALE, RULE, Sheet

MOST_CARDS, COLUMNS = 18, 3
WIDTH, HEIGHT, GAP, PLAN, PAD = 330, 124, 12, 104, 10  # pixels
AGAINST = "#4363d8"
SIDES = ("above", "below", "beside", "overlapping")


def context_picture(title: str, cues: Sequence[Cue]) -> Image.Image:
    """The cues that say most, for or against; those of categories that were seen together come first."""
    telling = sorted(cues, key=lambda cue: (not cue.together, -abs(cue.strength)))[:MOST_CARDS]
    legend = "The bar runs from -1 (rules it out) to 1 (makes it certain). Orange: where the second usually lies."
    lines = -(-len(telling) // COLUMNS)
    sheet = Sheet(min(COLUMNS, len(telling)) * (WIDTH + GAP) - GAP, lines * (HEIGHT + GAP), title, legend)
    for number, cue in enumerate(sorted(telling, key=lambda cue: -cue.strength)):
        _card(sheet, MARGIN + number % COLUMNS * (WIDTH + GAP), HEADING + number // COLUMNS * (HEIGHT + GAP), cue)
    return sheet.image


def _card(sheet: Sheet, x: int, y: int, cue: Cue) -> None:
    room, left = WIDTH - PLAN - 3 * PAD, x + PAD
    sheet.draw.rounded_rectangle((x, y, x + WIDTH, y + HEIGHT), 6, "white", RULE)
    sheet.write((left, y + PAD), f"{cue.category} > {cue.other}", room - 44, 14)
    sheet.write((left + room, y + PAD), f"{cue.strength:+.2f}", 44, 14, anchor="ra")
    zero, end = left + room / 2, left + room / 2 * (1 + cue.strength)
    sheet.draw.rectangle((left, y + 38, left + room, y + 50), PALE)
    sheet.draw.rectangle((min(zero, end), y + 38, max(zero, end), y + 50), ACCENT if cue.strength > 0 else AGAINST)
    facts = [f"together in {cue.together} of {cue.photos} photos", f"chance {cue.chance:.0%}, usually {cue.usual:.0%}"]
    if cue.together:
        side = max(SIDES, key=vars(cue).__getitem__)
        facts.append(f"{side} in {vars(cue)[side]:.0%}")
        _plan(sheet, complex(x + WIDTH - PAD - PLAN / 2, y + HEIGHT / 2), cue, side)
    for line, fact in enumerate(facts):
        sheet.write((left, y + 60 + 18 * line), fact, room, 12, FAINT)


def _plan(sheet: Sheet, centre: complex, cue: Cue, side: str) -> None:
    """The first category as a square, and the second at its usual side, distance and size."""
    distance, size = cue.distance or 0, 2 ** (cue.scale or 0)
    places: dict[str, list[complex]]
    places = {"above": [-1j * distance], "below": [1j * distance], "beside": [-distance, distance]}
    found = places.get(side, [complex(cue.x or 0, cue.y or 0)])
    zoom = PLAN / 2 / max(0.8, abs(found[0]) + size / 2)
    for at, length, ink in [(0, 1, INK), *((place, size, ACCENT) for place in found)]:
        low, high = (centre + zoom * (at + sign * length * (0.5 + 0.5j)) for sign in (-1, 1))
        sheet.draw.rectangle((low.real, low.imag, high.real, high.imag), outline=ink, width=2)
