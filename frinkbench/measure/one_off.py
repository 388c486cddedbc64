"""`compare`'s options as a suite, so that it measures exactly as `suite` does."""

import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from frinkbench.config.engine import EngineSpec
from frinkbench.config.suite import MAX_BASELINES, ModelEntry, ModelForEngine, Suite
from frinkbench.engines.program import Programs
from frinkbench.engines.types import make_engine, spec_from_command, usual_backend
from frinkbench.errors import Refusal
from frinkbench.files import resolved, shown
from frinkbench.gguf.parts import model_stem
from frinkbench.host.system import ask
from frinkbench.measure.models import absent_part
from frinkbench.measure.options import Options
from frinkbench.model.metric import Family


@dataclass(frozen=True)
class OneOff:
    subject: str | None
    baselines: Sequence[str] = ()
    subject_name: str | None = None
    baseline_names: Sequence[str] = ()
    models: Sequence[Path] = ()
    subject_models: Sequence[Path] = ()
    backends: Sequence[str] = ()
    check_output: bool = True
    handicap_intended: bool = False
    metrics: Sequence[Family] = ()
    quality_text: Path | None = None

    def with_its_metrics(self, suite: Suite) -> Suite:
        """The suite's own stand where none are given. To name a text is to ask for quality."""
        metrics = list(self.metrics or suite.metrics)
        if self.quality_text is None:
            return suite.model_copy(update={"metrics": metrics})
        text = str(self.quality_text.absolute())
        return suite.model_copy(update={"metrics": [*metrics, "quality"], "quality_text": text})

    def suite(self, ledger: Suite, ledger_root: Path, built: Sequence[EngineSpec] = ()) -> Suite:
        """A model that the ledger's own suite knows keeps its id and name."""
        intent = {"handicap_intended": self.handicap_intended}
        subject, *baselines = built or (spec.model_copy(update=intent) for spec in self._engines())
        # For servers at a URL, a model is only a name.
        are_all_urls = all(engine.url for engine in (subject, *baselines))
        for path in () if are_all_urls else (*self.models, *self.subject_models):
            if absent := absent_part(path):
                raise Refusal(f"there is no model at {shown(absent)}")
        if self.subject_models and len(self.subject_models) != len(self.models):
            raise Refusal("give --subject-model once for each -m, in the same order")
        if self.models[1:] and any(engine.model for engine in (subject, *baselines)):
            raise Refusal("a URL with `model=` serves one model, so give -m once")
        backends = list(self.backends) or [_usual_backend([subject, *baselines])]
        known = {
            resolved(ledger_root, entry.gguf).resolve(): entry
            for entry in ledger.models
            if entry.gguf
        }
        entries: dict[str, ModelEntry] = {}
        for path, own in zip(self.models, self.subject_models or self.models, strict=True):
            entry = known.get(path.resolve())
            model_id = entry.id if entry else model_stem(path.name) or path.name
            if model_id in entries:
                model_id = f"{model_id} ({len(entries) + 1})"
            entries[model_id] = ModelEntry(
                id=model_id,
                name=entry.name if entry else None,
                gguf=str(path),
                subject_gguf=str(own),
                backends=backends,
                check_output=self.check_output,
                engines={
                    engine.name: ModelForEngine(model=str(path))
                    for engine in (subject, *baselines)
                    if engine.url and self.models[1:]
                },
            )
        models = list(entries.values())
        return self.with_its_metrics(
            Suite(
                subject=subject,
                baseline=baselines,
                models=models,
                machines=ledger.machines,
                ratio=ledger.ratio,
            )
        )

    def _engines(self) -> list[EngineSpec]:
        if not (self.subject and self.baselines and self.models):
            raise Refusal("give -m, --subject and --baseline, or else --baseline-rev")
        if len(self.baselines) > MAX_BASELINES:
            raise Refusal(f"{len(self.baselines)} baselines, and the limit is {MAX_BASELINES}")
        if self.baseline_names and len(self.baseline_names) != len(self.baselines):
            raise Refusal("give --baseline-name once for each --baseline, in the same order")
        if len(set(self.baseline_names)) < len(self.baseline_names):
            raise Refusal("give each baseline a --baseline-name of its own")
        for baseline in filter(_is_only_a_revision, self.baselines):
            raise Refusal(
                f"{baseline} is a git revision, and no program. To build it and measure against "
                f"it, give --baseline-rev {baseline} and --build CMD."
            )
        commands = [self.subject, *self.baselines]
        unnamed = [None] * (len(self.baselines) - len(self.baseline_names))
        given = [self.subject_name, *self.baseline_names, *unnamed]
        usual = list(map(spec_from_command, commands, given, strict=True))
        uses = Counter(spec.name for spec in usual)
        roles = [f"baseline {number}" for number in range(1, len(commands))]
        roles = ["subject", *(roles if roles[1:] else ["baseline"])]
        return [
            spec if name or uses[spec.name] == 1 else spec.model_copy(update={"name": role})
            for spec, name, role in zip(usual, given, roles, strict=True)
        ]


def _is_only_a_revision(word: str) -> bool:
    if " " in word or "://" in word or shutil.which(word):
        return False
    return bool(
        ask("git", "rev-parse", "--verify", "--quiet", "--end-of-options", f"{word}^{{commit}}")
    )


def _usual_backend(specs: list[EngineSpec]) -> str:
    programs = Programs(Path.cwd(), Options().timeout)
    engines = [make_engine(spec, programs) for spec in specs]
    for engine in engines:
        engine.check_present()
    return usual_backend(engines)
