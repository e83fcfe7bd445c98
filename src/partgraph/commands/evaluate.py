"""`evaluate`: a file of detections against labels."""

import json
import logging
from pathlib import Path

from partgraph.data.annotations import Listing
from partgraph.data.results import Evaluation
from partgraph.detection.evaluation import Case, evaluation
from partgraph.errors import LabelError, PartgraphError
from partgraph.formats.coco import load_coco, load_results
from partgraph.formats.label_files import blaming
from partgraph.formats.labels import Labels, annotations
from partgraph.formats.picture_file import save_picture

NOMINAL_SIZE = (1000, 1000)  # for a photo that only YOLO labels know; its objects are missed at any size

log = logging.getLogger("partgraph")


def evaluate(truth_path: Path, found_path: Path, out: Path | None) -> Evaluation:
    """The figures of a file of detections against labels. `out` gets the plot."""
    truth = Labels(truth_path)
    found_path = found_path / "detections.json" if found_path.is_dir() else found_path
    if out and (out.suffix.lower() != ".png" or out.resolve() in {item.source.resolve() for item in truth.listings}):
        raise PartgraphError(f"The plot cannot go to {out}; give --out a PNG file that is not among the labels.")
    results, cases, strays = _results(truth, found_path), [], list[str]()
    for true in truth.listings:
        result = results.get(true)
        size = (result and result.size) or true.size or NOMINAL_SIZE
        cases.append(Case(size, annotations(true, size, strays), annotations(result, size, strays) if result else ()))
    if absent := [true.name.name for true in truth.listings if true not in results]:
        log.warning("Labelled photos that %s does not list count as missed: %s.", found_path, _some(absent))
    evaluated = evaluation(cases)
    if evaluated.boxes:
        log.warning("Some objects have no mask, so boxes are compared throughout.")
    if renamed := [f"{name} as {true}" for name, true in evaluated.paired.items() if name != true]:
        log.info("No category name is shared, so by their overlap: %s.", ", ".join(renamed))
    if out:
        save_picture(out, evaluated.draw())
    return evaluated


def _results(truth: Labels, path: Path) -> dict[Listing, Listing]:
    """The detections in each labelled photo that the file covers."""
    with blaming(path, "cannot be read as detections"):
        content = json.loads(path.read_bytes()) if path.suffix.lower() == ".json" else {}
        if isinstance(content, list):
            return load_results(path, content, truth.listings, truth.category_ids)
        if "images" not in content:
            raise LabelError(f"{path} is not a COCO data set; give the detections.json that `detect` wrote.")
        found = load_coco(path, content)
    by_name = {listing.name: listing for listing in found}
    results = {true: by_name[name] for name, true in truth.pairing.pair(by_name).items()}
    if not results:
        raise LabelError(f"{truth.path} lists none of the photos in {path}; check the file names.")
    if unlabelled := sorted(item.name.name for item in set(found) - set(results.values())):
        log.warning("Photos without labels are left out: %s.", _some(unlabelled))
    return results


def _some(names: list[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
