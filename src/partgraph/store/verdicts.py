"""Verdicts as stores had them before format 4, which had no labellings."""

from partgraph.data.annotations import Annotation
from partgraph.data.labelling import Labelling, same_object
from partgraph.store import images, labels, revisions, rows
from partgraph.store.engine import Transaction


def complete_labellings(tx: Transaction, category: str) -> None:
    """Build the labellings that verdicts lack before format 4. A verdict replaced the earlier on the same object."""
    if rows.pgids(tx, "Labelling", category=[category]):
        return
    history, found = revisions.history(tx, category), rows.nodes(tx, "Verdict", category=[category])
    sizes, made = images.sizes(tx, [row["image"] for row in found]), dict[tuple[str, int], Labelling]()
    for row in sorted(found, key=lambda row: row["revision"]):
        key, new = row["image"], labels.verdict_of(row, sizes[row["image"]])
        before = next((made[key, n] for n in revisions.chain(history, new.revision) if (key, n) in made), Labelling())
        verdicts = (*(old for old in before.verdicts if not same_object(old.mask, new.mask)), new)
        made[key, new.revision] = Labelling(tuple(Annotation.of("", v.mask) for v in verdicts if v.correct), verdicts)
    labels.add(tx, category, made)
