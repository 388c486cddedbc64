"""One name for each backend, however an engine spells it."""

import re
from functools import lru_cache

_SPELLINGS = {"mtl": "metal", "hip": "rocm", "hipblas": "rocm"}
# These compute on the host's own processor, or only forward work.
_NOT_DEVICES = {"cpu", "blas", "rpc", "amx", "accelerate", "zendnn", "zdnn", ""}
UNKNOWN, REMOTE = "unknown", "rpc"
TITLES = {
    "metal": "Metal",
    "cuda": "CUDA",
    "cpu": "CPU",
    "cann": "CANN",
    "htp": "HTP",
    "kompute": "Kompute",
    "musa": "MUSA",
    "opencl": "OpenCL",
    "openvino": "OpenVINO",
    "rocm": "ROCm",
    "sycl": "SYCL",
    "vulkan": "Vulkan",
    "webgpu": "WebGPU",
}


@lru_cache
def backend_title(name: str) -> str:
    """An imported row may have run on several, or be compared across two."""
    titles = TITLES | {UNKNOWN: "Unknown backend", REMOTE: "RPC"}
    return "".join(titles.get(part, part) for part in re.split(r"(\+| vs )", name))


def backend_name(spelling: str) -> str:
    name = spelling.strip().lower()
    return _SPELLINGS.get(name, name)


def gpu_backends(spellings: str) -> list[str]:
    """The accelerator backends in a list such as `MTL,BLAS` or `CUDA,Vulkan,RPC`."""
    names = map(backend_name, re.split(r"[,+]", spellings))
    return list(dict.fromkeys(name for name in names if name not in _NOT_DEVICES))
