"""The int8 mask network against its makers' weights in transformers' float32 model. It needs `.[reference]`."""

import numpy as np
import torch
from common import arguments
from PIL import Image
from transformers import Sam2Config, Sam2Model

from partgraph.networks.backbone import DEVIATION, MEAN
from partgraph.networks.mask_network import GRID, SIDE, MaskNetwork
from partgraph.networks.weights import SAM

CONFIDENT = 0.7  # the IoU that the reference expects of a mask
PLACES = (np.indices((5, 5)).reshape(2, -1).T + 0.5) / 5


def reference():
    """The makers' model, at the size that partgraph runs it."""
    config = Sam2Config.from_pretrained(SAM.repository, revision=SAM.revision)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[GRID * times] * 2 for times in (4, 2, 1)]
    return Sam2Model.from_pretrained(SAM.repository, revision=SAM.revision, config=config).eval()


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--photos", type=int, default=5)
    options = parser.parse_args()
    theirs, ours, rows = reference(), MaskNetwork(None), []
    for path in sorted((options.shared / "data" / "pedestrians" / "train").iterdir())[: options.photos]:
        pixels = np.asarray(Image.open(path).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
        planes = torch.tensor((pixels - MEAN) / DEVIATION).permute(2, 0, 1)[None]
        points = torch.tensor(PLACES[:, ::-1] * SIDE - 0.5).float()[None, :, None]
        with torch.no_grad():
            wanted = theirs(pixel_values=planes, input_points=points, input_labels=torch.ones(points.shape[:3]).long())
        logits, expected = ours(pixels).at_points(PLACES)
        one, other, sure = logits > 0, wanted.pred_masks[0].numpy() > 0, wanted.iou_scores[0].numpy()
        iou = (one & other).sum(axis=(2, 3)) / (one | other).sum(axis=(2, 3)).clip(1)
        rows += zip(iou.flat, sure.flat, np.abs(expected - sure).flat, strict=True)
    iou, sure, error = np.array(rows).T
    print(f"{len(iou)} masks: mean IoU {iou.mean():.3f}, and {iou[sure > CONFIDENT].mean():.3f} of the confident ones")
    print(f"The expected IoU differs by {error.mean():.3f} on average")


if __name__ == "__main__":
    main()
