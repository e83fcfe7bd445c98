"""The categories that a search covers. A model is read only once a photo might show it."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from partgraph.data.category import Category, TexelCategory
from partgraph.data.scene import Scene
from partgraph.detection.model import Model
from partgraph.detection.screening import Prospect, plausible
from partgraph.errors import NotFoundError
from partgraph.store import categories, revisions, rows
from partgraph.store.engine import Transaction
from partgraph.store.store import Store


class ModelCache:
    def __init__(self, tx: Transaction, names: Sequence[str] = (), store: Store | None = None) -> None:
        """The named categories, or all. Without a `store` to return to, every model is read now."""
        listed = {row["name"]: row for row in rows.nodes(tx, "Category")}
        for name in sorted(set(names) - listed.keys()):
            raise revisions.no_category(name)
        self.heads = {name: listed[name] for name in sorted(set(names) or listed) if listed[name]["occurrences"]}
        if not self.heads:
            raise NotFoundError("There is no learned category to look for; run `partgraph learn` first.")
        wholes = categories.wholes(tx, [row["pgid"] for row in self.heads.values()]) if store else {}
        self._waiting = [
            Prospect.of(name, wholes[row["pgid"]], row["occurrences"])
            for name, row in self.heads.items()
            if row["pgid"] in wholes
        ]
        # Abstracted classes and texels are always among these.
        self.stored = {
            name: categories.require(tx, name) for name, row in self.heads.items() if row["pgid"] not in wholes
        }
        self._models = {
            name: Model(item.category)
            for name, item in self.stored.items()
            if not isinstance(item.category, TexelCategory)
        }
        self._store, self._lock = store, threading.Lock()

    def looks(self) -> list[Model | Prospect]:
        """What each category that is no texel looks like as a whole."""
        with self._lock:
            return [*self._models.values(), *self._waiting]

    def models(self, scene: Scene, threshold: float) -> list[Model]:
        """By name. Every model that the scene might show is among them."""
        return self._with({prospect.name for prospect in plausible(scene, self._waiting, threshold)})

    def __getstate__(self) -> dict[str, Any]:
        """Another process has no way back to the store, and gets every model."""
        self._with(set(self.heads))
        return vars(self) | {"_store": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _with(self, wanted: set[str]) -> list[Model]:
        with self._lock:
            if self._store and (new := [prospect.name for prospect in self._waiting if prospect.name in wanted]):
                self._models |= {one.name: Model(one) for one in self._store.read(partial(self._read, names=new))}
                self._waiting = [prospect for prospect in self._waiting if prospect.name not in wanted]
            return [model for _, model in sorted(self._models.items())]

    def _read(self, tx: Transaction, names: list[str]) -> list[Category]:
        """As they are now, under the names that they had. One that was forgotten meanwhile is not looked for."""
        had = {self.heads[name]["pgid"]: name for name in names}
        found = [categories.load(tx, row["name"]) for row in rows.nodes(tx, "Category", pgid=list(had))]
        return [
            replace(item.category, name=had[item.pgid])
            for item in found
            if item and item.pgid in had and item.category.union.occurrences
        ]
