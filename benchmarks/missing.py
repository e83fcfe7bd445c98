"""Teach parts-person's parts from five photos, crop the feet from test photos, and count where `shoes` is missing."""

import json
import tempfile
from pathlib import Path

from common import arguments
from PIL import Image
from pycocotools import mask as coco

from partgraph import PartGraph

PART = "shoes"


def main() -> None:
    data = arguments(__doc__).parse_args().shared / "data" / "parts-person"
    truth = json.loads((data / "test.json").read_text())
    part = next(category["id"] for category in truth["categories"] if category["name"] == PART)
    with tempfile.TemporaryDirectory() as scratch, PartGraph(Path(scratch) / "store") as graph:
        graph.learn(data / "train", labels=data / "five.json")
        whole, cropped = [], []
        for image in truth["images"]:
            own = [a for a in truth["annotations"] if a["image_id"] == image["id"] and a["category_id"] == part]
            if own:
                whole.append(data / "test" / Path(image["file_name"]).name)
                cropped.append(Path(scratch) / f"{whole[-1].stem}.png")
                top = int(min(coco.toBbox(a["segmentation"])[1] for a in own))
                with Image.open(whole[-1]) as photo:
                    photo.crop((0, 0, photo.width, top)).save(cropped[-1])
        for kind, photos in (("cropped", cropped), ("whole", whole)):
            found = [photo.detections[0] for photo in graph.detect(photos).photos if photo.detections]
            missing = sum(PART in one.missing for one in found)
            print(f"{PART} is missing in {missing} of the {len(found)} people found in {len(photos)} {kind} photos.")


if __name__ == "__main__":
    main()
