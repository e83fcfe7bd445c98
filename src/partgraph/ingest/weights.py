"""Fetching the backbone's weights, and keeping the network that is built from them."""

import hashlib
from pathlib import Path

from platformdirs import user_cache_path

from partgraph.errors import PartgraphError
from partgraph.files import replacing

REPOSITORY = "facebook/dinov2-with-registers-small"
REVISION = "0d9846e56b43a21fa46d7f3f5070f0506a5795a9"
FILE = "model.safetensors"
SHA256 = "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7"
NETWORK_VERSION = 2  # Raise it when network.py changes, so that cached networks are built again.


def network_path(folder: Path | None) -> Path:
    """The ONNX file of the backbone, built on first use from the weights in `folder` or on Hugging Face."""
    if folder is not None and not (folder / FILE).is_file():
        raise PartgraphError(f"{folder} holds no {FILE}; put that file of huggingface.co/{REPOSITORY} there.")
    path = user_cache_path("partgraph") / f"dinov2-small-{SHA256[:12]}-{NETWORK_VERSION}.onnx"
    if not path.exists():
        from safetensors.numpy import load

        from partgraph.ingest.network import build_network

        source = folder / FILE if folder else _download()
        content = source.read_bytes()
        if hashlib.sha256(content).hexdigest() != SHA256:
            raise PartgraphError(f"{source} is not the {FILE} of {REPOSITORY}; download it again from huggingface.co.")
        with replacing(path) as scratch:
            scratch.write_bytes(build_network(load(content)))
    return path


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # The hub's client lets the errors of its changing HTTP libraries through.
        raise PartgraphError(
            f"The weights of {REPOSITORY} (88 MB) could not be downloaded from huggingface.co; connect and try "
            f"again, pass --weights with a folder that holds its {FILE}, or use --backbone none."
        ) from error
