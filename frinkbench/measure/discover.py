"""A `suite.json` for the engines and models that are at hand."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from frinkbench.config.engine import EngineSpec
from frinkbench.engines.program import Programs
from frinkbench.engines.types import make_engine, spec_from_command, usual_backend
from frinkbench.errors import Refusal
from frinkbench.files import shown
from frinkbench.gguf.parts import model_stem, part_names
from frinkbench.measure.options import Options

_LOCAL_BUILDS = ("build/bin/llama-bench", "target/release/frink", "build/bin/llama-server")
_SERVERS = ("ollama", "vllm", "mlx_lm.server", "llama-server")
_NOT_A_MODEL = re.compile(r"mmproj|^ggml-vocab-|^\.|imatrix")
_SEARCH_DEPTH = 4


@dataclass(frozen=True)
class Request:
    bench_dir: Path
    models: Path | None
    hub_models: list[str]
    subject: str | None
    baseline: str | None
    subject_name: str | None
    baseline_name: str | None
    backend: str | None
    # The name of the repository.
    project: str = ""


def suite_text(request: Request, root: Path, say: Callable[[str], None]) -> str:
    subject, baseline = _engines(request, root, say)
    programs = Programs(root, Options().timeout)
    engines = [make_engine(spec, programs) for spec in (subject, baseline)]
    for engine in engines:
        engine.check_present()
    backend = request.backend or usual_backend(engines)
    sources = [*_local_models(request, root), *map(_hub_model, request.hub_models)]
    if not sources:
        raise Refusal(
            f"there is no *.gguf under {shown(request.models or root) or '.'}. Give the folder "
            "with --models, or a model on Hugging Face with --hf OWNER/REPO/FILE.gguf."
        )
    models: dict[str, dict[str, object]] = {}
    for source in sources:
        path = Path(source.get("gguf") or source["hf_file"])
        name = model_stem(path.name)
        name = f"{path.parent.name}/{name}" if _id(name) in models else name
        model_id = _id(name) if _id(name) not in models else f"{_id(name)}_{len(models)}"
        models[model_id] = {"id": model_id, "name": name, **source, "backends": [backend]}
    say(f"{subject.name} against {baseline.name} on {backend}: {', '.join(models)}")
    suite = {
        "subject": _written(subject),
        "baseline": _written(baseline),
        "tests": ["pp512", "tg128"],
        "ratio": "speedup",
        "models": list(models.values()),
    }
    return json.dumps(suite, indent=2, ensure_ascii=False) + "\n"


def _id(name: str) -> str:
    return re.sub(r"\W+", "_", name.lower()).strip("_") or "model"


def _written(spec: EngineSpec) -> dict[str, object]:
    return {key: value for key, value in spec.model_dump(exclude_unset=True).items() if value}


def _engines(
    request: Request, root: Path, say: Callable[[str], None]
) -> tuple[EngineSpec, EngineSpec]:
    """The baseline is the last llama.cpp on PATH, and the subject the first other engine."""
    benches, llama_servers = _on_path("llama-bench", root), _on_path("llama-server", root)
    if not (request.baseline or benches or llama_servers):
        raise Refusal(
            "there is no llama-bench on PATH. Get llama.cpp (`brew install llama.cpp`, or "
            "conda-forge's `llama.cpp`), or give --baseline 'CMD'."
        )
    built_here = [name for name in _LOCAL_BUILDS if shutil.which(root / name)]
    others = [*built_here, *_on_path("frink", root), *_on_path("mistralrs", root), *benches]
    others += [*_on_path(server, root) for server in _SERVERS]
    taken = [request.baseline] if request.baseline else [*benches[-1:], *llama_servers[-1:]]
    subject = request.subject or next((other for other in others if other not in taken), taken[0])
    # A server is timed end to end, so its fair rival is one too.
    baseline = taken[-1] if spec_from_command(subject).type == "server" else taken[0]
    if subject == baseline:
        say("Only one engine was found, so it is measured against itself. Edit `subject` later.")
    theirs = spec_from_command(baseline, request.baseline_name)
    ours = spec_from_command(subject, request.subject_name)
    # A llama.cpp that is built here, or is the second of two, is this repository's fork.
    is_own = ours.name == theirs.name or (subject in built_here and ours.type != "frink")
    if is_own and request.subject_name is None:
        name = request.project if request.project not in ("", theirs.name) else f"my {theirs.name}"
        ours = spec_from_command(subject, name)
        say(f"Your engine is called {name}. To change that, edit suite.json before the first run.")
    return ours, theirs


def _on_path(program: str, root: Path) -> list[str]:
    """Each distinct one as a command. The first needs no folder."""
    found: dict[Path, str] = {}
    for folder in os.get_exec_path():
        if path := shutil.which(program, path=folder):
            command = _portable(Path(path), root) if found else program
            found.setdefault(Path(path).resolve(), shlex.quote(command))
    return list(found.values())


def _portable(path: Path, root: Path) -> str:
    """suite.json is committed, so it should not spell out a home folder."""
    path = Path(os.path.abspath(path))
    if path.is_relative_to(root):
        return str(path.relative_to(root))
    return f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else str(path)


def _local_models(request: Request, root: Path) -> Iterator[dict[str, str]]:
    if request.hub_models and request.models is None:
        return
    top = request.models or root
    if top.is_file():
        yield {"gguf": _portable(top, root)}
    for folder, subfolders, names in os.walk(top, followlinks=True):
        deep = len(Path(folder).relative_to(top).parts) >= _SEARCH_DEPTH
        subfolders[:] = [] if deep else sorted(name for name in subfolders if name[0] != ".")
        for name in sorted(names):
            is_first_part = name.lower().endswith(".gguf") and part_names(name)[0] == name
            if is_first_part and not _NOT_A_MODEL.search(name):
                yield {"gguf": _portable(Path(folder, name), root)}


def _hub_model(text: str) -> dict[str, str]:
    match = re.fullmatch(r"([\w.-]+/[\w.-]+)[/:](.+\.gguf)", text)
    if match is None:
        raise Refusal(f"--hf {text}: write it as OWNER/REPO/FILE.gguf")
    return {"hf_repo": match[1], "hf_file": match[2]}
