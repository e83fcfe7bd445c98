"""`check`."""

from itertools import batched

from partgraph.commands import context, taxonomy
from partgraph.commands.workspace import Workspace
from partgraph.store import integrity, rows
from partgraph.store.engine import Transaction

BATCH = 64  # photos whose regions are in memory at a time
REMEDY = "`export` the store and `import` it into a new one to build it again"


def check(workspace: Workspace) -> list[str]:
    """A sentence for each invariant of the store that does not hold."""

    def faults(tx: Transaction) -> list[str]:
        split, checksums = (
            list(map(list, batched(rows.pgids(tx, "Image"), BATCH, strict=False))),
            integrity.link_checksums(tx),
        )
        found = list(integrity.store_faults(tx))
        for batch in workspace.track(split, "Checking", len(split)):
            found += integrity.image_faults(tx, batch, checksums)
        damaged = [
            fault
            for pgid in sorted(rows.distinct(tx, "Revision", "category"))
            for fault in integrity.category_faults(tx, pgid)
        ]
        if not damaged and not taxonomy.is_current(tx):
            found.append(f"The taxonomy differs from that of the categories; {REMEDY}.")
        if not context.is_current(tx, split):
            found.append(f"The context differs from that of the saved detections; {REMEDY}.")
        return found + damaged

    return workspace.store.snapshot(faults)
