"""Small facts that the operating system keeps in files or prints on request."""

import subprocess
import sys
from pathlib import Path

IS_MAC = sys.platform == "darwin"


def read(path: str | Path) -> str | None:
    try:
        return Path(path).read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return None


def ask(*argv: str) -> str | None:
    try:
        done = subprocess.run(argv, capture_output=True, text=True, timeout=10, check=True)
    except OSError, subprocess.SubprocessError:
        return None
    return done.stdout.strip() or None


def ask_macos(framework: str, expression: str) -> int | None:
    """A number that only Objective-C can give, through the system's own JavaScript bridge."""
    script = f'ObjC.import("{framework}"); {expression}'
    return number(ask("osascript", "-l", "JavaScript", "-e", script))


def sysctl(name: str) -> str | None:
    return ask("/usr/sbin/sysctl", "-n", name)


def number(text: str | None) -> int | None:
    return int(text) if text and text.isdecimal() else None
