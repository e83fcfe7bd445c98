import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from support.stores import cli

from partgraph import Mask, PartGraph, PartgraphError
from partgraph.detection.evaluation import PART_STRIDE

SIZE = (100, 60)


def box(left, top=0, across=10, down=10):
    mask = np.zeros(SIZE[::-1], bool)
    mask[top : top + down, left : left + across] = True
    return mask


def dataset(path, photos):
    """`photos` gives, by name, each object's category, mask and score, and then the masks of its parts."""
    names = sorted({item[0] for items in photos.values() for item in items})
    images = [{"id": n, "file_name": name, "width": SIZE[0], "height": SIZE[1]} for n, name in enumerate(photos)]
    records = [
        {"image_id": n, "category_id": names.index(name) + 1, "score": score, "iscrowd": 0, "area": int(mask.sum())}
        | {"segmentation": Mask.from_array(mask).rle}
        | {"parts": [{"name": f"p{k}", "segmentation": Mask.from_array(part).rle} for k, part in enumerate(parts)]}
        for n, items in enumerate(photos.values())
        for name, mask, score, *parts in items
    ]
    categories = [{"id": n, "name": name} for n, name in enumerate(names, 1)]
    annotations = [record | {"id": n} for n, record in enumerate(records, 1)]
    Path(path).write_text(json.dumps({"images": images, "categories": categories, "annotations": annotations}))
    return path


def test_figures_worked_by_hand():
    truth = {
        "a.png": [("cat", box(0), 1), ("dog", box(20), 1)],
        "b.png": [("cat", box(0), 1)],
        "c.png": [],
        "d.png": [],
    }
    found = {
        "a.png": [("cat", box(0, down=8), 0.9), ("cat", box(20), 0.7)],  # IoU 0.8, and the wrong category
        "b.png": [("cat", box(0), 0.6)],  # a hit, but not among the best three
        "c.png": [("dog", box(0), 0.8)],
        "d.png": [],
        "unlabelled.png": [("cat", box(0), 1)],
    }
    done = cli("evaluate", dataset("truth.json", truth), dataset("found.json", found), "--format", "json")
    expected = {"iou": 0.95, "false_alarms": 0.5, "recall": 2 / 3, "precision": 0.75, "seg_error": 0.1}
    expected |= {"recognition_error": 0.5, "ap:dog": 0, "ap50": (51 + 50 * 2 / 3) / 101 / 2}
    assert {name: json.loads(done.stdout)[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert done.returncode == 0 and "unlabelled.png" in done.stderr
    assert np.asarray(Image.open("precision-recall.png")).std() > 0


def scattered(seed, names):
    """Random objects, and detections near most of them, each in two parts."""
    rng, truth, found = np.random.default_rng(seed), {}, {}
    for number in range(12):
        objects = [(int(rng.integers(3)), left, *rng.integers(12, 20, 2)) for left in range(0, 20 * (number % 5), 20)]
        truth[f"{number}.png"] = [("abc"[kind], box(left, 5, w, h), 1) for kind, left, w, h in objects]
        found[f"{number}.png"] = [
            (
                names[kind - (rng.random() < 0.2)],
                mask,
                round(rng.random(), 1),
                mask & box(0, 0, 100, 12),
                mask & box(0, 12, 100, 48),
            )
            for kind, left, w, h in [*objects, (0, 30, 15, 15)]
            for mask in [box(left + rng.integers(4), rng.integers(4, 9), w, h)]
            if rng.random() < 0.8
        ]
    return truth, found


def test_agreement_with_pycocotools_and_scikit_learn():
    truth, found = scattered(0, "abc")
    figures = PartGraph().evaluate(dataset("truth.json", truth), dataset("found.json", found)).figures
    judge = COCOeval(COCO("truth.json"), COCO("found.json"), "segm")
    judge.evaluate(), judge.accumulate(), judge.summarize()
    assert [figures[name] for name in ("ap", "ap50", "ap75")] == pytest.approx(judge.stats[:3], abs=1e-4)
    assert figures["ap_small"] == pytest.approx(judge.stats[3], abs=1e-4) and "ap_medium" not in figures

    pairs = []
    for name in truth:
        true, guessed = np.full((2, *SIZE[::-1]), "", "U2")
        for category, mask, _ in truth[name]:
            true[mask] = category
        for category, _, _, upper, lower in found[name]:
            guessed[upper], guessed[lower] = f"{category}0", f"{category}1"
        pairs += np.c_[true[true != ""], guessed[true != ""]][::PART_STRIDE].tolist()
    assert figures["parts_nmi"] == pytest.approx(normalized_mutual_info_score(*np.transpose(pairs)), abs=1e-4)
    assert figures["parts_ari"] == pytest.approx(adjusted_rand_score(*np.transpose(pairs)), abs=1e-4)


@pytest.mark.parametrize("names", ["abc", "xyz", "axx"])
def test_agreement_with_the_reference_scorer(shared, names):
    files = [dataset(*pair) for pair in zip(["truth.json", "found.json"], scattered(1, names), strict=True)]
    expected, figures = runpy.run_path(shared / "score.py")["score"](*files), PartGraph().evaluate(*files).figures
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=6e-4)


def test_average_precision_by_size():
    small, medium = box(0), box(40, 0, 40, 40)
    files = (
        dataset("truth.json", {"a.png": [("cat", small, 1), ("cat", medium, 1)]}),
        dataset("found.json", {"a.png": [("cat", medium, 1)]}),
    )
    figures = PartGraph().evaluate(*files).figures
    assert (figures["ap_small"], figures["ap_medium"], "ap_large" in figures) == (0, 1, False)


def test_truth_in_other_formats_and_nothing_found():
    found = dataset("found.json", {"a.png": [("thing", box(0) & ~box(2, 2, 6, 6), 0.9)]})
    Image.fromarray(box(0)).save("a.png")
    Path("a.txt").write_text(f"0 0.05 {5 / 60} 0.1 {10 / 60}")
    graph = PartGraph()
    masks, boxes = graph.evaluate("a.png", found), graph.evaluate("a.txt", found)
    assert (masks.figures["iou"], masks.boxes, masks.paired) == (0.64, False, {"thing": "object"})
    assert (boxes.figures["iou"], boxes.boxes) == (1, True)

    nothing = graph.evaluate("a.png", dataset("nothing.json", {"a.png": []}), out="plot.png")
    assert (nothing.figures["recall"], nothing.figures["ap"], nothing.curve) == (0, 0, ())
    assert graph.evaluate("nothing.json", found, out="plot.png").figures == {"false_alarms": 1}
    with pytest.raises(PartgraphError, match="not among the labels"):
        graph.evaluate("a.png", found, out="a.png")
