"""Fetching the networks' weights, and keeping the ONNX graphs that are built from them."""

import errno
import hashlib
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from platformdirs import user_cache_path
from safetensors.numpy import load

from partgraph.errors import PartgraphError
from partgraph.files import replacing

FILE = "model.safetensors"
NETWORK_VERSION = 5  # Raise it when a builder changes, so that cached networks are built again.
LONGEST_WAIT = 86_400  # seconds, for the hub to answer
ENCODER, DECODER = "sam-encoder", "sam-decoder"  # the two graphs of the mask network


@dataclass(frozen=True)
class Pretrained:
    repository: str
    revision: str
    sha256: str
    megabytes: int
    place: str = FILE  # within the folder that `--weights` names


SAM = Pretrained(
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    156,
    f"sam2.1-hiera-tiny/{FILE}",
)
PRETRAINED = {
    "dinov2-small": Pretrained(
        "facebook/dinov2-with-registers-small",
        "0d9846e56b43a21fa46d7f3f5070f0506a5795a9",
        "78e7f952c5af83cf6da38f08ff52b062bbe00c1adf39c4c7e0361969f27abae7",
        88,
    ),
    "dinov2-base": Pretrained(
        "facebook/dinov2-with-registers-base",
        "a1d738ccfa7ae170945f210395d99dde8adb1805",
        "7a6f7b3b9fa4b8732e707476a03cd6cdce210048582f21aafb7991c17d98e362",
        346,
    ),
    ENCODER: SAM,
    DECODER: SAM,
}
# By name, since they import onnx, which only a first run needs.
BUILDERS = {ENCODER: "sam:build_encoder", DECODER: "sam:build_decoder"}


def network_path(name: str, folder: Path | None) -> Path:
    """Return the ONNX file of a network, built on first use from the weights in `folder` or on Hugging Face."""
    model = PRETRAINED[name]
    if folder is not None and not (folder / FILE).is_file():
        raise PartgraphError(f"{folder} holds no {FILE}; put that file of huggingface.co/{model.repository} there.")
    path = user_cache_path("partgraph") / f"{name}-{model.sha256[:12]}-{NETWORK_VERSION}.onnx"
    if not path.exists():
        build = resolve_name(f"{__package__}.{BUILDERS.get(name, 'dinov2:build_network')}")
        source = folder / model.place if folder and (folder / model.place).is_file() else _download(model)
        content = source.read_bytes()
        if hashlib.sha256(content).hexdigest() != model.sha256:
            raise PartgraphError(
                f"{source} is not the {FILE} of {model.repository}; download it again from huggingface.co."
            )
        with replacing(path) as scratch:
            scratch.write_bytes(build(load(content)))
    return path


def _download(model: Pretrained) -> Path:
    from huggingface_hub import constants, hf_hub_download

    # The environment's value overrides any argument, and the HTTP client overflows on one of more than 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
    try:
        return Path(hf_hub_download(model.repository, FILE, revision=model.revision))
    except Exception as error:  # The hub's client lets the errors of its changing HTTP libraries through.
        raise PartgraphError(
            f"The weights of {model.repository} ({model.megabytes} MB) could not be downloaded, as {_why(error)}, "
            f"pass --weights with a folder that holds them as {model.place}, or use --backbone none."
        ) from error


def _why(error: BaseException) -> str:
    """The cause of a failed download, and the first way out."""
    from huggingface_hub.errors import FileMetadataError, HfHubHTTPError, OfflineModeIsEnabled

    cause: BaseException | None = error
    while cause:
        match cause:
            case HfHubHTTPError():
                return f"the server refused (HTTP {cause.response.status_code}); check HF_TOKEN or try again later"
            case FileMetadataError():
                return "the answer was not the model hub's; check the proxy and HF_ENDPOINT"
            case OfflineModeIsEnabled():
                return "HF_HUB_OFFLINE keeps this machine offline; unset it"
            case OSError(errno=errno.ENOSPC | errno.EACCES | errno.EROFS | errno.EDQUOT):
                return f"they cannot be stored ({cause.strerror}); set HF_HOME to another folder"
        cause = cause.__cause__
    return "this machine is offline or cannot reach huggingface.co; connect and try again"
