"""A user's project in a temporary folder, driven through the installed command."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

from frinkbench import api
from tests.support.receipts import write_json

REPOSITORY = Path(__file__).parents[2]
FRINKBENCH = str(Path(sys.executable).with_name("frinkbench"))
STAND_IN = Path(__file__).with_name("stand_in.py")


def _heed_signals():
    """A test runner in the background would hand on ignored ones."""
    for ending in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(ending, signal.SIG_DFL)


class Project:
    def __init__(self, root):
        self.root = root
        self.bench = root / "benchmarks"
        self.engine = self.bench / "receipts/engine"
        self.results = self.bench / "RESULTS.md"
        self.log = root / "launches.jsonl"
        self.bench.mkdir(parents=True)

    def run(self, *arguments, status=0, **options):
        argv = [FRINKBENCH, *map(str, arguments)]
        done = subprocess.run(argv, cwd=self.root, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def start(self, *arguments, **options):
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        options = silent | {"preexec_fn": _heed_signals} | options
        return subprocess.Popen([FRINKBENCH, *map(str, arguments)], cwd=self.root, **options)

    def suite(self, *arguments, **options):
        return self.run("suite", "--max-load", "0", *arguments, **options)

    def git(self, *arguments, check=True):
        argv = ["git", *map(str, arguments)]
        return subprocess.run(argv, cwd=self.root, capture_output=True, text=True, check=check)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "change")

    def add(self, *receipts):
        start = len(self.receipt_paths())
        return [write_json(self.engine / f"r{start + n}.json", r) for n, r in enumerate(receipts)]

    def configure(self, **keys):
        path = self.bench / "suite.json"
        write_json(path, (json.loads(path.read_text()) if path.exists() else {}) | keys)

    def markdown(self):
        return api.markdown(api.load(self.bench))

    def text(self):
        return self.results.read_text(encoding="utf-8")

    def receipt_paths(self):
        return sorted(self.engine.rglob("*.json"))

    def receipts(self):
        found = [json.loads(path.read_bytes()) for path in self.receipt_paths()]
        return sorted(found, key=lambda receipt: receipt.get("time") or "")

    def export(self, *options):
        return json.loads(self.run("export", *options).stdout)

    def stand_in(self, side, **script):
        """The engine's command. Calling again changes how it behaves."""
        path = write_json(self.root / f"{side}.json", {"side": side, "log": str(self.log)} | script)
        return [sys.executable, "-S", str(STAND_IN), str(path)]

    def with_stand_ins(
        self, subject=None, baseline=None, models=("m1",), entry=None, **engine_keys
    ):
        engines = {}
        for side, name, script in (("subject", "ours", subject), ("baseline", "theirs", baseline)):
            command = self.stand_in(side, **script or {})
            engines[side] = {
                "name": name,
                "command": command,
                "text_command": command,
            } | engine_keys
        for model in models:
            (self.root / f"{model}.gguf").write_text(model)
        entries = [{"id": model, "gguf": f"{model}.gguf"} | (entry or {}) for model in models]
        self.configure(**engines, tests=["tg8"], models=entries)
        return self

    def with_baselines(self, **scripts):
        """Several stand-ins for the baseline, by name."""
        commands = {name: self.stand_in(name, **script) for name, script in scripts.items()}
        self.configure(
            baseline=[{"name": n, "command": c, "text_command": c} for n, c in commands.items()]
        )
        return self

    def change_engine(self, side, **keys):
        self.configure(**{side: json.loads((self.bench / "suite.json").read_text())[side] | keys})

    def launches(self):
        lines = self.log.read_text().splitlines(keepends=True) if self.log.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def is_running(pid):
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
