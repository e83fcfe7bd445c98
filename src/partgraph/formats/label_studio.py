"""A data set for Label Studio's importers. That for COCO takes only polygons, and that for YOLO only boxes."""

import json

from partgraph.data.detections import PhotoDetections
from partgraph.formats import Classes, class_names
from partgraph.formats.coco import Record
from partgraph.formats.label_files import borders

FOLDER = "label-studio"
CLASSES, POLYGONS = f"{FOLDER}/classes.txt", f"{FOLDER}/coco.json"
IMAGES, BOXES = f"{FOLDER}/images", f"{FOLDER}/labels"


def class_list(categories: Classes) -> bytes:
    """The content of classes.txt."""
    return "".join(f"{name}\n" for name in class_names(categories)).encode()


def box_labels(photo: PhotoDetections, categories: Classes) -> bytes:
    """The content of a photo's YOLO file, with a box for each instance."""
    text, (width, height) = "", photo.size
    for found in photo.detections:
        x, y, across, down = found.mask.box
        shares = (x + across / 2) / width, (y + down / 2) / height, across / width, down / height
        text += f"{categories.index(found.category)} {' '.join(f'{share:.6f}' for share in shares)}\n"
    return text.encode()


def polygon_share(photo: PhotoDetections, image: str) -> str:
    """What the journal keeps of a photo for the COCO file. `image` is the path of its copy in the results."""
    polygons = [[polygon.ravel().tolist() for polygon in borders(found.mask)] for found in photo.detections]
    return json.dumps([image.removeprefix(f"{IMAGES}/"), polygons])


def polygon_records(photo: PhotoDetections, share: str) -> tuple[Record, list[Record]]:
    """The name of the photo's copy, and an annotation for each instance."""
    name, polygons = json.loads(share)
    return {"file_name": name}, [
        {"bbox": list(found.mask.box), "area": found.mask.area, "iscrowd": 0, "score": found.score, "segmentation": own}
        for found, own in zip(photo.detections, polygons, strict=True)
    ]
