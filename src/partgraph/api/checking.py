"""`check`."""

from partgraph.api.workspace import Workspace, batches
from partgraph.queries import integrity, rows
from partgraph.queries.engine import Transaction

BATCH = 256  # photos whose regions are in memory at a time


def check(workspace: Workspace) -> list[str]:
    def faults(tx: Transaction) -> list[str]:
        keys, found = rows.pgids(tx, "Image"), list(integrity.store_faults(tx))
        for batch in workspace.track(batches(keys, BATCH), "Checking", -(-len(keys) // BATCH)):
            found += integrity.image_faults(tx, batch)
        for pgid in sorted(rows.distinct(tx, "Revision", "category")):
            found += integrity.category_faults(tx, pgid)
        return found

    return workspace.store.snapshot(faults)
