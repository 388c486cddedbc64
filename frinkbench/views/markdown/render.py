"""Fill the markdown templates. Whatever a template prints is escaped."""

import traceback
from functools import cache

from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from frinkbench.errors import Refusal
from frinkbench.model.figures import counted, rate_text
from frinkbench.model.verdict import LEVEL
from frinkbench.views.markdown import tables
from frinkbench.views.markdown.escape import Markdown, code, escape
from frinkbench.views.pivot.model import Heading, Pivot
from frinkbench.views.templating import TEMPLATES

RESULTS_TEMPLATE = "results.md.j2"
SUMMARY_TEMPLATE = "glance.md.j2"
COMPARE_TEMPLATE = "compare.md.j2"


def render_markdown(pivot: Pivot, template: str = RESULTS_TEMPLATE) -> str:
    return _shipped_environment().get_template(template).render(pivot=pivot)


def render_own_template(pivot: Pivot, source: str, name: str) -> str:
    """A user's template, which can extend or include the shipped ones."""
    own = f"./{name}"
    try:
        return _environment({own: source}).get_template(own).render(pivot=pivot)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            f":{frame.lineno}" for frame in frames if frame.filename in ("<template>", "<unknown>")
        ]
        raise Refusal(f"{name}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error


@cache
def _shipped_environment() -> SandboxedEnvironment:
    return _environment({})


def _environment(own: dict[str, str]) -> SandboxedEnvironment:
    # Sandboxed, because a commit hook runs whatever template a checked-out branch names.
    environment = SandboxedEnvironment(
        loader=ChoiceLoader([DictLoader(own), FileSystemLoader(TEMPLATES)]),
        undefined=StrictUndefined,
        finalize=escape,
        optimized=False,  # Each template runs once, so folding constants costs more than it saves.
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"level_from": LEVEL.low, "level_to": LEVEL.high}
    environment.filters |= {
        "builds": tables.builds,
        "code": code,
        "counted": counted,
        "gap": tables.gap_cell,
        "gap_range": tables.gap_range,
        "glance": tables.glance,
        "grid": tables.grid,
        "heading": _heading,
        "rate": rate_text,
        "rule": tables.rule,
        "safe": Markdown,
    }
    return environment


def _heading(heading: Heading) -> Markdown:
    return Markdown(f"{'#' * (3 + heading.depth)} {escape(heading.text)}")
