"""Finding a suite entry's model files."""

from pathlib import Path

lazy import huggingface_hub

from frinkbench.config.suite import ModelEntry
from frinkbench.errors import Refusal
from frinkbench.files import resolved, shown
from frinkbench.gguf.parts import model_parts, part_names


class MissingModel(Refusal):
    """`fact` is the message without its advice."""

    def __init__(self, fact: str, advice: str = "") -> None:
        super().__init__(f"{fact}. {advice}" if advice else fact)
        self.fact = fact


def locate_model(entry: ModelEntry, name: str | None, root: Path, *, download: bool) -> Path:
    """The named file if it is there, else the Hugging Face one. Raises MissingModel."""
    on_hub = entry.hf_repo and entry.hf_file and name == entry.gguf
    if name is None and not on_hub:
        raise Refusal(f"suite.json: the model {entry.id} needs `gguf`, or `hf_repo` and `hf_file`")
    if name is not None:
        path = resolved(root, name)
        absent = absent_part(path)
        if absent is None:
            return path
        if not on_hub:
            raise MissingModel(
                f"{entry.id}: there is no model at {shown(absent)}",
                "Download it there, name its `hf_repo` and `hf_file` in suite.json, "
                "or pass --skip-missing.",
            )
    return fetch_model(str(entry.hf_repo), str(entry.hf_file), download=download)


def absent_part(path: Path) -> Path | None:
    return next((part for part in model_parts(path) if not part.exists()), None)


def fetch_model(repository: str, file: str, *, download: bool = True) -> Path:
    """From Hugging Face's cache, downloading first where it must and may."""
    try:
        paths = []
        for part in part_names(file):
            cached = huggingface_hub.try_to_load_from_cache(repository, part)
            if isinstance(cached, str):
                paths.append(cached)
            elif download:
                paths.append(huggingface_hub.hf_hub_download(repository, part))
            else:
                paths.append(f"hf:{repository}/{part}")
    except Exception as error:  # Its errors come from whichever HTTP library it uses this year.
        cause = " ".join(str(error).split())[:300]
        raise MissingModel(f"cannot fetch {file} from {repository}: {cause}") from error
    return Path(paths[0])
