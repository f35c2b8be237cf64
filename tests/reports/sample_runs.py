"""Made-up findings and runs for the tests of `reports`."""

import io
import itertools
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

from markdown_it import MarkdownIt
from markupsafe import Markup
from rich.console import Console

from harness.triage.past import Past, past_of
from harness.triage.statuses import assign_statuses
from oracles.case_file import parse_case
from oracles.listing import listing
from reports.finding import Cell, Difference, Element, Evidence, Finding, FindingFiles, KnownAs, Listed
from reports.folder import create_run_folder, save_finding, save_run
from reports.history import History
from reports.publish import publish
from reports.run import Builds, Machine, Run, TargetRun
from reports.terminal import closing_summary

JIT, EAGER, GPU, INDUCTOR = "jax:cpu:jit", "jax:cpu:eager", "jax:gpu:jit", "torch:cpu:inductor"
REPRODUCER = "import numpy as np\n\nassert np.arange(3)[2] == 2\n"
HOSTILE = (
    "</pre></script><script>document.title='ran'</script><img src=x> ]]> | a | ``` ```` [bold red]x[/] [/oops] "
    "[link](javascript:alert(1)) \x1b[2J \x00 \x9b \u202e \udc80 \ufffe &amp; {{ 7 * 7 }}\n# heading\n```\n"
)
CASE = parse_case(
    {
        "format": 1,
        "program": {
            "inputs": {"x": "float32[3]", "i": "int64[2]"},
            "steps": [{"op": "take", "out": "y", "args": ["x", "i"], "axis": 0}],
            "outputs": ["y"],
        },
        "calls": [{"inputs": {"x": [1, 2, 3], "i": [2, 0]}}],
    },
    Path("sample"),
)
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
LINK = "https://github.com/jax-ml/jax/issues/31415"
WORKAROUND = 'jax.jit(program, compiler_options={"xla_disable_hlo_passes": "algsimp"})'
_days = itertools.count()


def finding(id="take-1", reproduced=3, tried=3, target=JIT, **fields):
    defaults = {
        "title": f"take gives wrong values ({id})",
        "targets": [target],
        "kind": "value",
        "operations": 1,
        "by_target": {target: Evidence(reproduced=reproduced, tried=tried)},
        "families": ["gather"],
        "message": "y[1] is 0.0, not 1.0",
        "listing": listing(CASE),
        "reduced": True,
        "confirmed": True,
        "matrix": {EAGER: Cell(outcome="agrees"), JIT: Cell(outcome="mismatch"), GPU: Cell(outcome="not-run")},
        "difference": Difference(
            name="y",
            shape=(2,),
            wrong=1,
            first=[Element(position=(1,), expected="1.0", got="0.0", bound="1.2e-07")],
            picture=[".x"],
        ),
    }
    return Finding(id=id, **defaults | fields)


def replayed(reproduced, tried, **fields):
    return finding(reproduced=reproduced, tried=tried, origin="history", hits=0, **fields)


def ran(version="0.10.2", **fields):
    return TargetRun(status="ran", version=version, **{"programs": 10, "executions": 80} | fields)


def run_with(*findings, **fields):
    day = next(_days)
    defaults = {
        "id": f"run-{day}",
        "seed": 7,
        "started": datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day),
        "state": "finished",
        "machine": Machine(platform="Linux", cpu="Some CPU", cores=2, flags={"XLA_FLAGS": "--some_flag"}),
        "targets": {JIT: ran()},
    }
    return Run(findings=list(findings), **defaults | fields)


def listed_as(id="old-friend", targets=(JIT,)):
    return KnownAs(id=id, reason="Long known.", link=LINK, targets=list(targets))


def lookalikes():
    nearest = Listed(id="cousin", reason="Slices are merged.", link=LINK)
    return judged(finding("one", nearest=nearest, related=["two"]), finding("two", related=["one"]), finding("three"))


def judged(*findings, **fields):
    run = run_with(*findings, **fields)
    assign_statuses(run, Past())
    return run


def comparison(*findings, **fields):
    target = ran(old_version="0.6.2", explore_seconds=600, old_seconds=90, triage_seconds=60)
    builds = {"jax": Builds(old="jax==0.6.2", new="this environment")}
    return judged(*findings, **{"builds": builds, "targets": {JIT: target}} | fields)


def hostile_run():
    element = Element(position=(), expected=HOSTILE, got=HOSTILE, bound=HOSTILE)
    texts = dict.fromkeys(["title", "message", "trace", "listing", "first_wrong"], HOSTILE)
    nasty = finding(
        **texts,
        cures={HOSTILE: HOSTILE},
        matrix={JIT: Cell(outcome="mismatch", detail=HOSTILE)},
        difference=Difference(name=HOSTILE, shape=(), wrong=1, first=[element], picture=[HOSTILE]),
        known=KnownAs(id=HOSTILE, reason=HOSTILE, link="javascript:alert(1)", targets=[]),
    )
    targets = {
        JIT: ran(HOSTILE, limits={HOSTILE: 1}, coverage={f"operation:{HOSTILE}": 1}),
        GPU: TargetRun(status="failed", reason=HOSTILE),
    }
    machine = Machine(platform=HOSTILE, cpu=HOSTILE, flags={HOSTILE: HOSTILE})
    near = finding("near", nearest=Listed(id=HOSTILE, reason=HOSTILE, link="javascript:alert(1)"), related=["take-1"])
    return run_with(
        nasty, near, targets=targets, machine=machine, problems=[HOSTILE], notes=[HOSTILE], command=[HOSTILE]
    )


def files_of(run, reproducer=REPRODUCER):
    return [FindingFiles(found, CASE, reproducer) for found in run.findings]


def saved(path, run, reproducer=REPRODUCER):
    create_run_folder(path)
    for files in files_of(run, reproducer):
        save_finding(path, run, files)
    save_run(path, run)
    return path


def night(history_path, *findings, **fields):
    """A run that has been judged against the history and recorded in it."""
    run = run_with(*findings, **fields)
    with History(history_path) as history:
        assign_statuses(run, past_of(run, history))
        history.record(run, files_of(run))
    return run


def printed(renderable, width=400):
    console = Console(file=io.StringIO(), width=width, color_system=None)
    console.print(renderable)
    return console.file.getvalue()


def texts_of(path, run):
    """What a person reads in each report, on one line. `finding.md` is the first finding's."""
    publish(saved(path, run), run)
    pages = {
        "summary": MARKDOWN.render((path / "summary.md").read_text()),
        "page": (path / "report.html").read_text().partition("<main>")[2].partition("</main>")[0],
    }
    for found in run.findings[:1]:
        pages["finding"] = MARKDOWN.render((path / "findings" / found.id / "finding.md").read_text())
    texts = {name: Markup(page.replace("<br>", " ")).striptags() for name, page in pages.items()}
    texts["junit"] = " ".join(ElementTree.parse(path / "junit.xml").getroot().itertext())
    texts["terminal"] = printed(closing_summary(run, Path("out")))
    return {name: " ".join(text.split()) for name, text in texts.items()}
