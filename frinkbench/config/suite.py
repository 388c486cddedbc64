"""The model of `suite.json`."""

from collections import Counter
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from frinkbench.config.engine import BackendName, EngineSpec, Tuning
from frinkbench.config.section import Section
from frinkbench.model.backends import TITLES, UNKNOWN
from frinkbench.model.metric import Family
from frinkbench.model.workload import MAX_TESTS, Workload, expand_tests

Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
Ratio = Literal["gap", "speedup"]
Size = Annotated[int, Field(ge=0, lt=10**9)]
USUAL_PROMPT, USUAL_GEN = 512, 128
MAX_BASELINES = 16

# Unvalidated, because validating would build a schema that most runs never need.
_FRINK = EngineSpec.model_construct(name="frink", type="frink", command=["frink"])
_LLAMA_CPP = EngineSpec.model_construct(name="llama.cpp", command=["llama-bench"])


def workloads_of(tests: list[str]) -> list[Workload]:
    return list(dict.fromkeys(workload for name in tests for workload in expand_tests(name)))


def _is_test(name: str) -> str:
    expand_tests(name)
    return name


def _within_limit(tests: list[str]) -> list[str]:
    if (count := len(workloads_of(tests))) > MAX_TESTS:
        raise ValueError(f"these are {count:,} tests, and the limit is {MAX_TESTS}")
    return tests


def _one_or_many(given: Any) -> str:
    return "(many)" if isinstance(given, list) else "(one)"


Tests = Annotated[
    list[Annotated[str, AfterValidator(_is_test)]],
    Field(min_length=1, max_length=MAX_TESTS),
    AfterValidator(_within_limit),
]
Baselines = Annotated[
    Annotated[EngineSpec, Tag("(one)")]
    | Annotated[list[EngineSpec], Field(min_length=1, max_length=MAX_BASELINES), Tag("(many)")],
    Discriminator(_one_or_many),
]


class ModelForEngine(Tuning):
    """What is different about a model for one engine."""

    gguf: Text | None = None
    tests: Tests | None = None
    model: Text | None = Field(default=None, description="What a server at a URL calls it.")


_AS_FOR_ALL = ModelForEngine.model_construct()


class ModelEntry(Tuning):
    """One model, measured once on each of its backends."""

    descriptive = ("expect", "notes")

    id: Text
    name: Text | None = None
    was: list[Text] = Field(default=[], description="Earlier ids, whose history it keeps.")
    gguf: Text | None = Field(
        default=None, description="Absolute, or relative to the bench dir's parent."
    )
    hf_repo: Text | None = Field(
        default=None, description="A Hugging Face repository to fetch from."
    )
    hf_file: Text | None = None
    subject_gguf: Text | None = Field(default=None, description="A different file for the subject.")
    baseline_gguf: Text | None = Field(
        default=None, description="A different file for every baseline."
    )
    backends: list[BackendName] = ["cpu"]
    tests: Tests | None = Field(default=None, description="In place of the suite's.")
    engines: dict[str, ModelForEngine] = Field(default={}, description="By an engine's name.")
    check_output: bool = True
    estimated_ram_gb: Annotated[float, Field(ge=0)] | None = Field(
        default=None, description="What --fit-host assumes where the model's header does not tell."
    )

    @model_validator(mode="after")
    def _hub_keys_come_together(self) -> Self:
        if (self.hf_repo is None) != (self.hf_file is None):
            raise ValueError("give both 'hf_repo' and 'hf_file', or neither")
        return self


class LineupEntry(NamedTuple):
    """One engine as the suite sets it for one model and backend."""

    spec: EngineSpec
    gguf: str | None
    workloads: list[Workload]


class Suite(Section):
    """frink's suite file, plus optional keys. Paths are relative to the bench dir's parent."""

    descriptive = ("$schema", "reps", "host_default", "workload", "host_ram_gb", "threads_note")

    receipts: Text = Field(
        default="receipts", description="Holds engine/. Relative to the bench dir."
    )
    subject: EngineSpec | None = None
    baseline: Baselines | None = None
    tests: Tests | None = None
    n_prompt: Size | None = None
    n_gen: Size | None = None
    metrics: Annotated[list[Family], Field(min_length=1)] = Field(
        default=["speed"], description="What the tables show and the gate holds."
    )
    ratio: Ratio = Field(default="gap", description="With `speedup`, views show more as better.")
    quality_text: Text | None = Field(
        default=None, description="The file that perplexity is measured on."
    )
    models: list[ModelEntry] = []
    machines: dict[str, Text] = Field(
        default={}, description="Heading or label, to the name to show."
    )
    template: Text | None = Field(
        default=None, description="A jinja2 template for the generated block."
    )
    summaries: list[Text] = Field(
        default=[], description="Markdown files that get the at-a-glance table."
    )

    def overruled(self) -> dict[str, str]:
        sizes = [key for key in ("n_prompt", "n_gen") if getattr(self, key) is not None]
        ignored = dict.fromkeys(sizes if self.tests else (), "`tests` gives the sizes")
        if self.quality_text and "quality" not in self.metrics:
            ignored["quality_text"] = "`metrics` does not list quality"
        known = {*TITLES, *(*model.backends for model in self.models)}
        for engine in self.engines:
            for backend in (engine.backends or {}).keys() - known:
                ignored[f"backends.{backend} of {engine.name}"] = "no model runs on it"
        for number, model in enumerate(self.models):
            for engine in (engine for engine in self.engines if engine.url):
                tunings = model, model.engines.get(engine.name, _AS_FOR_ALL)
                if any(tuning.args or tuning.env or tuning.best_of for tuning in tunings):
                    ignored[f"the settings of models[{number}] for {engine.name}"] = "it is a URL"
        return ignored

    @property
    def engines(self) -> list[EngineSpec]:
        """The subject, then the baselines."""
        subject, baseline = self.subject or _FRINK, self.baseline or _LLAMA_CPP
        return [subject, *baseline] if isinstance(baseline, list) else [subject, baseline]

    @property
    def says_what_to_measure(self) -> bool:
        """One that only gives names does not."""
        return any(engine.url for engine in self.engines) or any(
            m.gguf or m.hf_file or m.subject_gguf or m.engines for m in self.models
        )

    def names_only(self) -> Suite:
        """For showing results without holding them to what this suite would measure."""
        models = [ModelEntry(id=model.id, name=model.name) for model in self.models]
        return Suite(models=models, machines=self.machines, metrics=self.metrics, ratio=self.ratio)

    def workloads(self, model: ModelEntry) -> list[Workload]:
        """The subject's tests on the model."""
        own = model.engines.get(self.engines[0].name)
        if tests := (own and own.tests) or model.tests or self.tests:
            return workloads_of(tests)
        prefill = Workload(n_prompt=USUAL_PROMPT if self.n_prompt is None else self.n_prompt)
        decode = Workload(n_gen=USUAL_GEN if self.n_gen is None else self.n_gen)
        return [test for test in (prefill, decode) if test.tokens]

    def backends(self, model: ModelEntry) -> list[str]:
        """This machine's CPU is no default for servers elsewhere."""
        if "backends" not in model.model_fields_set and all(e.url for e in self.engines):
            return [UNKNOWN]
        return list(dict.fromkeys(model.backends))

    def lineup(self, model: ModelEntry, backend: str) -> list[LineupEntry]:
        """The engines that run the model on the backend, the subject first."""
        entries, workloads = [], self.workloads(model)
        for position, engine in enumerate(self.engines):
            if engine.runs_on(backend):
                own = model.engines.get(engine.name, _AS_FOR_ALL)
                gguf = own.gguf or (model.baseline_gguf if position else model.subject_gguf)
                spec = engine if engine.url else engine.on(backend).tuned(model).tuned(own)
                spec = spec.model_copy(update={"model": own.model}) if own.model else spec
                tests = workloads_of(own.tests) if own.tests else workloads
                entries.append(LineupEntry(spec, gguf or model.gguf, tests))
        return entries

    @model_validator(mode="after")
    def _names_are_clear(self) -> Self:
        subject, *baselines = self.engines
        _refuse_repeat("models: the id", [*(m.id, *m.was) for m in self.models])
        _refuse_repeat("baseline: the name", [*(b.name, *b.was) for b in baselines])
        for number, model in enumerate(self.models):
            try:
                self._check_model(model, subject, baselines)
            except ValueError as error:
                raise ValueError(f"models[{number}].{error}") from error
        return self

    def _check_model(
        self, model: ModelEntry, subject: EngineSpec, baselines: list[EngineSpec]
    ) -> None:
        names = [engine.name for engine in (subject, *baselines)]
        for name, own in model.engines.items():
            if names.count(name) != 1:
                raise ValueError(f"engines: {name!r} is not the name of one of {', '.join(names)}")
            if alone := set(workloads_of(own.tests or [])) - set(self.workloads(model)):
                raise ValueError(f"engines.{name}.tests: {subject.name} does not run {min(alone)}")
        for engine in (subject, *baselines):
            own = model.engines.get(engine.name, _AS_FOR_ALL)
            if engine.url and self.models[1:] and not own.model:
                raise ValueError(
                    f"engines.{engine.name}.model: with several models, say what its URL calls each"
                )
        for backend in model.backends:
            if not subject.runs_on(backend) or not any(b.runs_on(backend) for b in baselines):
                raise ValueError(f"backends: the subject, or every baseline, is null on {backend}")


def _refuse_repeat(what: str, names: list[str]) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"{what} {name!r} is used {count} times")
