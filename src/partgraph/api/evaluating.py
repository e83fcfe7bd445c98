"""`evaluate`: a file of detections against labels."""

import logging
from pathlib import Path

from partgraph.errors import LabelError, PartgraphError
from partgraph.evaluation import Case, evaluation
from partgraph.formats.labels import Labels, annotations
from partgraph.formats.picture_file import save_picture
from partgraph.results import Evaluation

NOMINAL_SIZE = (1000, 1000)  # for a photo that only YOLO labels know; its objects are missed at any size

log = logging.getLogger("partgraph")


def evaluate(truth_path: Path, found_path: Path, out: Path | None) -> Evaluation:
    truth, found = Labels(truth_path), Labels(found_path / "detections.json" if found_path.is_dir() else found_path)
    if any(listing.any_suffix for listing in found.listings):
        raise LabelError(f"{found_path} is not a COCO data set; give the detections.json that `detect` wrote.")
    if out and (out.suffix.lower() != ".png" or out.resolve() in {item.source.resolve() for item in truth.listings}):
        raise PartgraphError(f"The plot cannot go to {out}; give --out a PNG file that is not among the labels.")
    by_name = {listing.name: listing for listing in found.listings}
    results = {true: by_name[name] for name, true in truth.pairing.pair(by_name).items()}
    if not results:
        raise LabelError(f"{truth_path} lists none of the photos in {found.path}; check the file names.")
    cases = []
    for true in truth.listings:
        result = results.get(true)
        size = (result and result.size) or true.size or NOMINAL_SIZE
        cases.append(Case(size, annotations(true, size), annotations(result, size) if result else ()))
    if absent := [true.name.name for true in truth.listings if true not in results]:
        log.warning("Labelled photos that %s does not list count as missed: %s.", found.path, _some(absent))
    if unlabelled := sorted(item.name.name for item in set(found.listings) - set(results.values())):
        log.warning("Photos without labels are left out: %s.", _some(unlabelled))
    evaluated = evaluation(cases)
    if evaluated.boxes:
        log.warning("Some objects have no mask, so boxes are compared throughout.")
    if renamed := [f"{name} as {true}" for name, true in evaluated.paired.items() if name != true]:
        log.info("No category name is shared, so by their overlap: %s.", ", ".join(renamed))
    if out:
        save_picture(out, evaluated.draw())
    return evaluated


def _some(names: list[str]) -> str:
    return names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
