"""Objects in photos of any shape and size, and objects that lie within others. Each trial is scored by `evaluate`."""

import json
import tempfile
from pathlib import Path

import numpy as np
from common import arguments
from PIL import Image
from pycocotools import mask as coco

from partgraph import Mask, PartGraph

FIGURES = ("recall", "precision", "seg_error", "ap")


def objects(task: Path, split: str) -> dict[Path, list[tuple[str, np.ndarray]]]:
    data = json.loads((task / f"{split}.json").read_text())
    names = {item["id"]: item["name"] for item in data["categories"]}
    return {
        task / split / Path(image["file_name"]).name: [
            (names[item["category_id"]], coco.decode(item["segmentation"]) > 0)
            for item in data["annotations"]
            if item["image_id"] == image["id"]
        ]
        for image in data["images"]
    }


def write(folder: Path, photos: list[tuple[Image.Image, list[tuple[str, np.ndarray]]]]) -> tuple[Path, Path]:
    """The folder of the photos, and their COCO file."""
    folder.mkdir()
    names, images, labels = sorted({name for _, own in photos for name, _ in own}), [], []
    for number, (photo, own) in enumerate(photos):
        photo.save(folder / f"{number}.jpg", quality=92)
        images.append({"id": number, "file_name": f"{number}.jpg", "width": photo.width, "height": photo.height})
        rles = [(names.index(name), Mask.from_array(mask).rle) for name, mask in own]
        labels += [{"image_id": number, "category_id": kind, "segmentation": rle} for kind, rle in rles]
    categories = [{"id": number, "name": name} for number, name in enumerate(names)]
    (truth := folder.with_suffix(".json")).write_text(
        json.dumps({"images": images, "categories": categories, "annotations": labels})
    )
    return folder, truth


def pasted(ground: Image.Image, items: list, places: list[tuple[int, int]], height: int) -> tuple[Image.Image, list]:
    """Whole photos of one object each, at one height, on a ground."""
    truth = []
    for (path, [(name, mask)]), place in zip(items, places, strict=True):
        size = round(height * 4 / 3), height
        ground.paste(Image.open(path).resize(size), place)
        (whole := Image.new("1", ground.size)).paste(Image.fromarray(mask).resize(size), place)
        truth.append((name, np.asarray(whole)))
    return ground, truth


def report(label: str, graph: PartGraph, folder: Path, truth: Path, **options) -> None:
    graph.detect(folder, out=(out := folder.with_name(f"{folder.name}-out")), **options)
    result = graph.evaluate(truth, out)
    print(label, result.instances, "objects:", {name: result.figures[name] for name in FIGURES}, flush=True)


def shapes(data: Path, work: Path) -> None:
    """The model is of horses, without labels. The places on the sheets are random, so views cut horses anywhere."""
    graph, rng = PartGraph(work / "horses"), np.random.default_rng(0)
    graph.learn(data / "horses" / "train", name="horse")
    test = objects(data / "horses", "test")
    horses, empty = [item for item in test.items() if item[1]], [path for path, own in test.items() if not own]
    for count in (6, 20):
        strip = pasted(Image.new("RGB", (292 * count, 219)), horses[:count], [(292 * n, 0) for n in range(count)], 219)
        report(f"A strip of {count}:", graph, *write(work / f"strip-{count}", [strip]))
    for across, down, count in (10, 10, 12), (6, 6, 36):
        ground = Image.open(empty[0]).convert("RGB").resize((400 * across, 300 * down))
        cells = np.divmod(rng.choice(across * down, count, replace=False), down)
        places = np.transpose(cells) * (400, 300) + rng.integers(0, (100, 75), (count, 2))
        sheet = pasted(ground, horses[20 : 20 + count], list(map(tuple, places.tolist())), 225)
        report(f"{count} on a sheet of {ground.size}:", graph, *write(work / f"sheet-{count}", [sheet]))


def nested(data: Path, work: Path) -> None:
    """A person and each of their parts are categories of one store."""
    sets = []
    for split, count in ("train", 10), ("test", 8):
        photos = [item for item in objects(data / "parts-person", split).items() if item[1]][:count]
        whole = [(Image.open(path), [("person", np.any([mask for _, mask in own], axis=0))]) for path, own in photos]
        both = [(photo, [*person, *own]) for (photo, person), (_, own) in zip(whole, photos, strict=True)]
        sets.append((write(work / split, both), write(work / f"{split}-people", whole)))
    (graph := PartGraph(work / "garments")).learn(sets[0][0][0], labels=sets[0][0][1])
    report("People, searched alone:", graph, *sets[1][1], categories="person")
    graph.detect(sets[1][0][0], out=work / "all")
    people = graph.evaluate(sets[1][1][1], work / "all")
    print("AP of people, searched with their parts:", people.category_ap["person"])
    print("AP of each, where both shoes are one label:", graph.evaluate(sets[1][0][1], work / "all").category_ap)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the photos and the overlays")
    parser.add_argument("--only", choices=["shapes", "nested"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (work := options.keep or Path(scratch)).mkdir(exist_ok=True)
        for trial in shapes, nested:
            if options.only in (None, trial.__name__):
                trial(options.shared / "data", work)


if __name__ == "__main__":
    main()
