"""Looking again at the unlabelled photos that a category learned from before it was last corrected.

A correction mends one photo. The same mistake in the others would go on teaching the model to make it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import batched

from partgraph.commands import growing, teaching
from partgraph.commands.ingest import restore
from partgraph.commands.runs import BATCH
from partgraph.commands.workspace import Workspace
from partgraph.data.category import Evidence
from partgraph.detection.model import Model
from partgraph.learning.corrections import looked_again
from partgraph.learning.discovery import Mapper
from partgraph.learning.folding import Finding
from partgraph.store import categories, images, labels, revisions, rows
from partgraph.store.engine import Transaction

ACTION = "revisit"
NO_CORRECTIONS = ("learn", "merge")  # the other actions that store labels


def revisit(workspace: Workspace, mapper: Mapper, keys: list[str], names: Sequence[str] | None) -> Counter[str]:
    """Let the named categories, or all, find their objects anew, and return the photos that each has learned again."""
    store, counts = workspace.store, Counter[str]()
    stale = store.read(partial(_stale, keys=keys, names=names))
    if not (photos := sorted(set().union(*stale.values()))):
        return counts
    stored = store.read(lambda tx: [categories.require(tx, name) for name in stale])
    work = partial(looked_again, [Model(item.category) for item in stored], workspace.mask_network(BATCH))
    for batch in workspace.track(list(batched(photos, BATCH, strict=False)), "Revisiting", -(-len(photos) // BATCH)):
        scenes = list(mapper(restore, store.read(partial(images.load, keys=list(batch)))))
        before = store.read(partial(_evidence, stored=stored, keys=list(batch)))
        found = list(mapper(work, scenes, [before[scene.key] for scene in scenes]))
        for item in stored:
            name = item.category.name
            concerned = [
                own[name]
                for scene, own in zip(scenes, found, strict=True)
                if name in own
                and (scene.key in stale[name] or own[name].occurrences or _showed(before[scene.key], name))
            ]
            counts[name] += store.write(partial(_commit, pgid=item.pgid, name=name, findings=concerned))
    return counts


def _stale(tx: Transaction, keys: list[str], names: Sequence[str] | None) -> dict[str, set[str]]:
    """For each category that takes part, the photos without labels that it last saw before its last correction."""
    living = {row["name"]: row["pgid"] for row in rows.nodes(tx, "Category") if row["occurrences"]}
    free, stale = set(keys) - labels.labelled(tx), {}
    for name in sorted(teaching.learned(tx, living.values()) & set(living if names is None else names)):
        history = revisions.history(tx, living[name])
        counted = set(revisions.chain(history, len(history)))
        labelled = counted & {row["revision"] for row in rows.nodes(tx, "Labelling", category=[living[name]])}
        last = max((n for n in labelled if not history[n - 1].action.startswith(NO_CORRECTIONS)), default=0)
        older = [row for row in revisions.current(tx, living[name]) if row["revision"] < last] if last else []
        older = [row for row in older if row["image"] in free]
        stale[name] = {item.photo for item in categories.read_evidence(tx, older) if not item.labels}
    return stale


def _evidence(tx: Transaction, stored: list[categories.Stored], keys: list[str]) -> dict[str, dict[str, Evidence]]:
    """By photo, and then by the category's name."""
    found = defaultdict[str, dict[str, Evidence]](dict)
    for item in stored:
        for key, evidence in growing.evidence_of(tx, item.pgid, keys).items():
            found[key][item.category.name] = evidence
    return found


def _showed(before: dict[str, Evidence], name: str) -> bool:
    return name in before and bool(before[name].occurrences)


def _commit(tx: Transaction, pgid: str, name: str, findings: list[Finding]) -> int:
    """Another process may have labelled or forgotten a photo meanwhile, or renamed the category."""
    free = set(rows.pgids(tx, "Image", pgid=[finding.scene.key for finding in findings])) - labels.labelled(tx)
    stored, findings = categories.load(tx, name), [finding for finding in findings if finding.scene.key in free]
    if not findings or not stored or stored.pgid != pgid:
        return 0
    growing.add(tx, stored, findings, ACTION)
    return len(findings)
