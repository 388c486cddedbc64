import json

import pytest

from frinkbench.config.section import parse_section
from frinkbench.config.sizes import Sizes
from frinkbench.config.suite import Suite
from frinkbench.errors import Refusal
from tests.support.receipts import frink

ENGINE = {"name": "a", "command": ["a"]}


def suite(**keys):
    return parse_section(Suite, json.dumps(keys).encode(), "suite.json")


def test_frinks_descriptive_keys_are_ignored():
    model = {"id": "m", "name": "M", "gguf": "m", "expect": "ok", "notes": "", "_gguf": "old"}
    keys = {"reps": 3, "host_default": "", "workload": "", "host_ram_gb": 1, "threads_note": ""}
    assert (
        suite(models=[model], **keys, comment="", description="", version=1).models[0].name == "M"
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"modles": []}, "'modles': did you mean 'models'"),
        ({"Tests": []}, "did you mean 'tests'"),
        ({"models": [{"id": "m", "backend": ["cuda"]}]}, r"models\[0\].*did you mean 'backends'"),
        ({"models": [{"id": "m", "nmae": "M"}]}, "did you mean 'name'"),
        ({"subject": {"name": "a", "command": ["a"], "arg": []}}, "did you mean 'args'"),
        (
            {"subject": {"name": "a", "command": "a -b"}},
            "subject.command: Input should be a valid list",
        ),
        ({"subject": {"name": "a", "command": ["a"], "recipe": "x"}}, 'needs "type": "command"'),
        ({"models": [{"id": "m"}, {"id": "m"}]}, "'m' is used 2 times"),
        ({"models": [{"id": "m", "hf_repo": "a/b"}]}, "give both"),
        ({"tests": ["pp512", "fast"]}, r"tests\[1\]: 'fast' is not a test"),
        ({"tests": ["tg128 @ d4,096"]}, "the comma parts two sizes"),
        ({"tests": ["pp128 512"]}, "is not a test"),
        ({"tests": ["pp0-9*2"]}, "more than the limit"),
        ({"tests": ["pp1-200 @ d1-200"]}, "40,000 tests, and the limit is 256"),
        ({"baseline": [ENGINE, ENGINE]}, "the name 'a' is used 2 times"),
        ({"baseline": [ENGINE, {"name": "b"}]}, r"baseline\[1\]: give its `command`"),
        ({"baseline": {"name": "b"}}, "json: baseline: give its `command`"),
        ({"models": [{"id": "m", "engines": {"x": {}}}]}, "'x' is not the name of one of frink"),
        (
            {"models": [{"id": "m", "engines": {"llama.cpp": {"tests": ["tg9"]}}}]},
            "frink does not run tg9",
        ),
        (
            {"baseline": ENGINE | {"backends": {"cpu": None}}, "models": [{"id": "m"}]},
            "is null on cpu",
        ),
        ({"subject": ENGINE | {"args": ["--threads", "2"], "best_of": {"-t": [1]}}}, "Keep one"),
        ({"subject": ENGINE | {"best_of": {"threads": [1]}}}, "neither a flag"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(Refusal, match=message):
        suite(**keys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b'{"tests": [], "tests": []}', "appears 2 times"),
        (b'{"models": []\n"tests": []}', "line 2"),
        (b"", "cannot be read as JSON"),
        (b'{\n// the quick ones\n"tests": ["pp8"]}', "line 2.*no comments"),
        (b'{"tests": ["pp8"]} # quick', "no comments"),
        (b'{"tests": ["pp8",\n]}', "trailing comma"),
        (b'{"tests": ["pp8"],}', "trailing comma"),
        ('{"tests": [“pp8”]}'.encode(), "only double quotes"),
    ],
)
def test_text_that_is_not_one_clear_document_is_refused(text, message):
    with pytest.raises(Refusal, match=message):
        parse_section(Suite, text, "suite.json")


@pytest.mark.parametrize(
    ("keys", "sizes", "tests"),
    [
        ({}, Sizes(), "pp512|tg128"),
        ({"n_prompt": 64, "n_gen": 0}, Sizes(), "pp64"),
        ({"tests": ["tg8@d16", "tg8 @ d16"]}, Sizes(), "tg8 @ d16"),
        ({"tests": ["pp1,2", "tg8 @ d0, 16"]}, Sizes(), "pp1|pp2|tg8|tg8 @ d16"),
        (
            {"tests": ["pp64-256*2", "tg1 @ d0-8+8 c4"]},
            Sizes(),
            "pp64|pp128|pp256|tg1 @ c4|tg1 @ d8 c4",
        ),
        ({"tests": ["pp1"]}, Sizes([32], [4]), "pp32|tg4"),
        (
            {"tests": ["pp9", "tg9 @ d0,64", "pp9+tg9"]},
            Sizes([2], [3]),
            "pp2|tg3|tg3 @ d64|pp2+tg3",
        ),
        ({"tests": ["pp9", "tg9 @ d64", "pp9+tg9"]}, Sizes([0]), "tg9 @ d64"),
        ({}, Sizes([1, 2], [0], [0, 5]), "pp1|pp1 @ d5|pp2|pp2 @ d5"),
        ({"tests": ["pp512", "tg128 @ d0,4096,8192"]}, Sizes(smoke=True), "pp16|tg4|tg4 @ d16"),
    ],
)
def test_where_the_sizes_come_from(keys, sizes, tests):
    parsed = suite(models=[{"id": "m"}], **keys)
    assert "|".join(map(str, sizes.applied(parsed.workloads(parsed.models[0])))) == tests


def test_the_default_pair_is_frink_and_llama_bench():
    assert [engine.command for engine in suite().engines] == [["frink"], ["llama-bench"]]


def test_every_ignored_key_is_named_but_frinks_descriptive_ones(project):
    project.add(frink())
    model = {"id": "m1", "expect": "ok", "notes": "", "quantum": 1, "engines": {"a": {"zzz": 1}}}
    engine = {"name": "a", "command": ["a"], "backends": {"cpu": {"colour": 1}}}
    project.configure(models=[model], subject=engine, reps=3, precision=2, tests=["tg8"], n_gen=4)
    assert project.run("render").stderr.splitlines()[0] == (
        "benchmarks/suite.json: ignored models[0].quantum, models[0].engines.a.zzz, "
        "subject.backends.cpu.colour, precision, n_gen (`tests` gives the sizes)"
    )


def test_each_layer_of_settings_replaces_the_one_before():
    engine = {
        "name": "a",
        "command": ["cpu-build"],
        "files": ["cpu-build"],
        "args": ["-fa", "0", "--threads=2", "-ub", "64"],
        "env": {"A": "1", "B": "1"},
        "best_of": {"-b": [1, 2]},
        "backends": {"Vulkan": {"command": ["vk-build"], "args": ["-fa", "1"], "env": {"B": "2"}}},
    }
    own = {
        "a": {"args": ["--batch-size", "8"], "best_of": {"--ubatch-size": [3, 4]}, "gguf": "own"}
    }
    parsed = suite(
        subject=engine, models=[{"id": "m", "gguf": "m", "args": ["-t", "4"], "engines": own}]
    )
    ours, theirs = parsed.lineup(parsed.models[0], "vulkan")
    assert (ours.spec.command, ours.spec.files, ours.gguf) == (["vk-build"], [], "own")
    assert ours.spec.chosen() == {
        "fa": "1",
        "threads": "4",
        "n_batch": "8",
        "n_ubatch": "best of 3,4",
        "A": "1",
        "B": "2",
    }
    assert (theirs.spec.args, theirs.gguf) == (["-t", "4"], "m")


def test_settings_under_a_wrong_name_are_not_ignored():
    with pytest.raises(Refusal, match="'flags': did you mean 'args'"):
        suite(subject={"name": "a", "command": ["a"], "flags": ["-fa", "1"]})


def test_nesting_has_the_stated_limit():
    parse_section(Suite, b'{"x": %s}' % (b"[" * 190 + b"]" * 190), "suite.json")
    with pytest.raises(Refusal, match="recursion limit"):
        parse_section(Suite, b'{"x": %s}' % (b"[" * 210 + b"]" * 210), "suite.json")


def test_a_backend_that_no_model_can_mean_is_named(caplog):
    suite(subject=ENGINE | {"backends": {"vulcan": {"args": ["-fa", "1"]}, "cuda": {}}})
    assert caplog.messages == ["suite.json: ignored backends.vulcan of a (no model runs on it)"]
