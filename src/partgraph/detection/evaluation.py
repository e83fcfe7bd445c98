"""Detections against the truth: the figures of Ahuja and Todorovic, and COCO's average precision."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from io import StringIO
from typing import Any

import numpy as np
from pycocotools import mask as coco
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.optimize import linear_sum_assignment
from scipy.special import comb
from scipy.stats import entropy

from partgraph.data.annotations import Annotation, Size
from partgraph.data.mask import Mask
from partgraph.data.results import Evaluation
from partgraph.data.scene import Array

HIT = 0.5  # the IoU from which a detection has found an object
COCO_DETECTIONS = 100  # of a category in a photo that count towards average precision, unless it holds more objects
PART_STRIDE = 17  # One in so many labelled pixels is compared; a prime, so that it falls in with no photo's width.
DIGITS = 4


@dataclass(frozen=True)
class Case:
    """One photo."""

    size: Size
    truth: Sequence[Annotation]
    found: Sequence[Annotation]


def evaluation(cases: Sequence[Case]) -> Evaluation:
    """The figures of these photos together. Boxes are compared if any object lacks a mask."""
    if boxes := any(item.mask is None for case in cases for item in [*case.truth, *case.found]):
        cases = [Case(case.size, _boxed(case.truth, case.size), _boxed(case.found, case.size)) for case in cases]
    paired = _paired(cases)
    (instances, curve), (precision, by_category) = _instances(cases, paired), _average_precision(cases, paired)
    figures = _outlines(cases, paired) | instances | precision | _parts(cases)
    return Evaluation(
        figures={name: round(float(value), DIGITS) for name, value in figures.items()},
        category_ap={name: round(float(value), DIGITS) for name, value in by_category.items()},
        paired=paired,
        curve=curve,
        photos=len(cases),
        instances=sum(len(case.truth) for case in cases),
        detections=sum(len(case.found) for case in cases),
        boxes=boxes,
    )


def _boxed(items: Sequence[Annotation], size: Size) -> list[Annotation]:
    rles = [coco.frPyObjects(np.array([item.box], float), size[1], size[0])[0] for item in items]
    return [replace(item, mask=Mask.from_rle(rle), parts=()) for item, rle in zip(items, rles, strict=True)]


def _rles(items: Iterable[Annotation]) -> list[dict[str, Any]]:
    return [item.mask.rle for item in items if item.mask]


def _ious(one: list[Any], other: list[Any]) -> Array:
    return np.reshape(coco.iou(one, other, [0] * len(other)), (len(one), len(other)))


def _table(counts: Counter[tuple[Any, Any]]) -> tuple[list[Any], list[Any], Array]:
    rows, columns = (sorted({pair[side] for pair in counts}) for side in (0, 1))
    return rows, columns, np.reshape([counts[a, b] for a in rows for b in columns], (len(rows), len(columns)))


def _paired(cases: Sequence[Case]) -> dict[str, str]:
    """The true category of each found one: that of its name if any name is shared, or else the one it covers most."""
    true = sorted({item.category for case in cases for item in case.truth})
    if any(item.category in true for case in cases for item in case.found):
        return dict(zip(true, true, strict=True))
    shared = Counter[tuple[str, str]]()
    for case in cases:
        for guess, item in ((guess, item) for guess in case.found for item in case.truth):
            shared[guess.category, item.category] += int(coco.area(coco.merge(_rles([guess, item]), intersect=True)))
    found, true, pixels = _table(shared)
    return {found[a]: true[b] for a, b in zip(*linear_sum_assignment(pixels, maximize=True), strict=True)}


def _outlines(cases: Sequence[Case], paired: dict[str, str]) -> dict[str, Any]:
    ious, alarms = list[float](), [float(bool(case.found)) for case in cases if not case.truth]
    for case in (case for case in cases if case.truth):
        found = _rles(item for item in case.found if item.category in paired)
        ious.append(_ious([coco.merge(found)], [coco.merge(_rles(case.truth))]).item() if found else 0)
    return {name: np.mean(values) for name, values in {"iou": ious, "false_alarms": alarms}.items() if values}


def _instances(
    cases: Sequence[Case], paired: dict[str, str]
) -> tuple[dict[str, Any], tuple[tuple[float, float, float], ...]]:
    """From the best score down, each detection takes the free object that it overlaps most, of any category."""
    if not (total := sum(len(case.truth) for case in cases)):
        return {}, ()
    outcomes = []  # each detection's score, IoU or 0, and whether its category is wrong
    for case in cases:
        found = sorted(case.found, key=lambda item: -item.score)
        ious = _ious(_rles(found), _rles(case.truth))
        for guess, row in zip(found, ious, strict=True):
            if row.max(initial=0) >= HIT:
                outcomes.append(
                    (guess.score, row.max(), paired.get(guess.category) != case.truth[row.argmax()].category)
                )
                ious[:, row.argmax()] = 0
            else:
                outcomes.append((guess.score, 0, False))
    scores, overlaps, wrong = np.reshape(sorted(outcomes, key=lambda outcome: -outcome[0]), (-1, 3)).T
    hits, top = np.cumsum(overlaps > 0), np.flatnonzero(overlaps[:total])  # With `total` detections, the rates agree.
    figures = {
        "recall": len(top) / total,
        "precision": np.count_nonzero(overlaps) / max(len(outcomes), 1),
        "seg_error": 1 - overlaps[top].mean() if len(top) else 1,
        "recognition_error": wrong[top].mean() if len(top) else 1,
    }
    curve = np.c_[scores, hits / total, hits / np.arange(1, len(hits) + 1)]
    return figures, tuple(map(tuple, curve.tolist()))


def _average_precision(cases: Sequence[Case], paired: dict[str, str]) -> tuple[dict[str, Any], dict[str, Any]]:
    if not (names := sorted({item.category for case in cases for item in case.truth if not item.crowd})):
        return {}, {}

    def dataset(sides: Iterable[Sequence[Annotation]], true_name: dict[str, str]) -> COCO:
        items = [(n, item) for n, side in enumerate(sides) for item in side if true_name.get(item.category) in names]
        data = COCO()
        data.dataset = {
            "images": [{"id": n, "width": case.size[0], "height": case.size[1]} for n, case in enumerate(cases)],
            "categories": [{"id": n} for n in range(len(names))],
            "annotations": [
                {"id": n, "image_id": image, "category_id": names.index(true_name[item.category]), "score": item.score}
                | {"segmentation": item.mask.rle, "area": item.mask.area, "iscrowd": int(item.crowd)}
                for n, (image, item) in enumerate(items, 1)
                if item.mask
            ],
        }
        data.createIndex()
        return data

    with redirect_stdout(StringIO()):  # pycocotools prints its progress.
        truth = dataset((case.truth for case in cases), dict(zip(names, names, strict=True)))
        judge = COCOeval(truth, dataset((case.found for case in cases), paired), "segm")
        most = max(max(Counter(item.category for item in case.truth).values(), default=0) for case in cases)
        judge.params.maxDets = [max(COCO_DETECTIONS, most)]
        judge.evaluate()
        judge.accumulate()
    precision = judge.eval["precision"][..., 0, 0]  # by IoU from 0.5 in steps of 0.05, by recall, and by category
    figures = {"ap": precision.mean(), "ap50": precision[0].mean(), "ap75": precision[5].mean()}
    for place, size in enumerate(judge.params.areaRngLbl[1:], 1):
        if (own := judge.eval["precision"][..., place, 0]).max() >= 0:  # A category without such objects has -1.
            figures[f"ap_{size}"] = own[own >= 0].mean()
    return figures, dict(zip(names, precision.mean(axis=(0, 1)), strict=True))


def _parts(cases: Sequence[Case]) -> dict[str, Any]:
    """How well the names of the found parts agree with the true categories, as two clusterings of the pixels."""
    true_ids, part_ids, counts = dict[str, int](), dict[tuple[str, str], int](), Counter[tuple[int, int]]()
    if not any(item.parts for case in cases if case.truth for item in case.found):
        return {}
    for case in (case for case in cases if case.truth):
        true, found = (np.zeros(case.size[::-1], np.uint16, order="F") for _ in range(2))
        for name, mask in sorted(((i.category, i.mask) for i in case.truth if i.mask), key=lambda pair: -pair[1].area):
            np.copyto(true, true_ids.setdefault(name, len(true_ids) + 1), where=mask.to_array())
        for item in case.found:
            for name, mask in item.parts:
                np.copyto(found, part_ids.setdefault((item.category, name), len(part_ids) + 1), where=mask.to_array())
        counts.update(zip(*(side[true > 0][::PART_STRIDE].tolist() for side in (true, found)), strict=True))
    table = _table(counts)[2]
    groups = table.sum(axis=1), table.sum(axis=0), table.ravel()
    one, other, joint = map(entropy, groups)
    first, second, both = (comb(sizes, 2).sum() for sizes in groups)
    chance = first * second / max(comb(table.sum(), 2), 1)
    return {
        "parts_nmi": max(0, 2 * (one + other - joint) / (one + other)) if one + other else 1,
        "parts_ari": 1 if first == second == both else (both - chance) / ((first + second) / 2 - chance),
    }
