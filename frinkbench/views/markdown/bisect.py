"""A bisect's report, as markdown to paste into an issue."""

from collections.abc import Iterator

from frinkbench.engines.builds.repository import Repository
from frinkbench.model.backends import backend_title
from frinkbench.model.comparison import Comparison
from frinkbench.regression.bisect import Ending, Search
from frinkbench.views.markdown.escape import escape


def bisect_report(search: Search, ending: Ending, repository: Repository) -> str:
    return "\n".join(_lines(search, ending, repository))


def _lines(search: Search, ending: Ending, repository: Repository) -> Iterator[str]:
    everything = [*trial.found for trial in search.trials.done]
    receipt = everything[0].receipt
    host = " + ".join(filter(None, (receipt.host.label, receipt.host.accelerator)))
    good, bad = search.commits[0][:9], search.commits[-1][:9]
    yield f"**Bisect** from `{good}` to `{bad}` on {escape(host)}.\n"
    yield "| Commit | Against | Test | Speed (95% interval) | Rounds |\n|---|---|---|---|---:|"
    for trial in search.trials.done:
        for cells in [_cells(found) for found in trial.found] or [f"| {trial.problem} |"]:
            yield f"| `{trial.commit[:9]}` | `{trial.against[:9]}` | {cells} |"
    yield ""
    kept = filter(None, (search.whole, search.step)) if search.whole else everything
    if caveats := dict.fromkeys(caveat.text for found in kept for caveat in found.caveats):
        yield from (f"- {escape(text)}." for text in caveats)
        yield ""
    if search.whole and len(parents := repository.parents(search.first_bad)) > 1:
        yield f"It is a merge. To look inside, bisect from its merge base to `{parents[1][:9]}`.\n"
    yield _conclusion(search, ending, repository)


def _cells(found: Comparison) -> str:
    receipt = found.receipt
    test = escape(f"{receipt.model_id} {backend_title(receipt.backend)} {found.test}")
    return f"{test} | {_speed(found)} | {found.rounds}"


def _speed(found: Comparison | None) -> str:
    if found is None or found.gap is None:
        return found.gap_in_words if found else ""
    ends = " to ".join(f"{1 / end - 1:+.1%}" for end in reversed(found.gap.interval or ()))
    return f"{1 / found.gap.value - 1:+.1%}" + (ends and f" ({ends})")


def _conclusion(search: Search, ending: Ending, repository: Repository) -> str:
    if ending == "no difference":
        return (
            "The bad end cannot be told from the good one. For a small loss, give --precision 1%."
        )
    commit, step, whole = search.first_bad, _speed(search.step), _speed(search.whole)
    title = escape(repository.title(commit))
    untested = ", ".join(f"`{skipped[:9]}`" for skipped in search.skipped)
    return {
        "slow": f"{commit} is the first slow commit, at {step}: {title}",
        "output": f"{commit} is the first commit whose output differs: {title}",
        "untestable": f"{commit} is the first bad commit that runs ({title}). The cause may be in "
        f"{untested}, which could not be tested.",
        "spread": f"The loss of {whole} is spread over several commits. `{commit[:9]}` ({title}) "
        f"has {step} of it. Bisect on each side of it for the rest.",
        "noise": f"No one commit can be told from noise: the search ended at `{commit[:9]}`, with "
        f"{step}. The loss of {whole} may be spread over many.",
    }[ending]
