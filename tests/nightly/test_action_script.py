"""The script of action.yml, on real git repositories. Its environments are stand-ins that record their arguments."""

import os
import subprocess
import sys

import pytest

from tests.harness.shorthand import ROOT

PYTHON = f"""#!/bin/sh
[ "$1 $2" = "-m venv" ] || exec "{sys.executable}" "$@"
mkdir -p "$3/bin"
printf '#!/bin/sh\\n' >"$3/bin/pip"
printf '#!/bin/sh\\nprintf "%%s\\\\n" "$@"\\n' >"$3/bin/tensorparity"
chmod +x "$3/bin/pip" "$3/bin/tensorparity"
"""
FIRST_PUSH = "0" * 40


def git(folder, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def action(tmp_path):
    (origin := tmp_path / "origin").mkdir()
    git(origin, "init", "--initial-branch=main")
    for subject, then in (("fork", "-b change"), ("one", "change"), ("two", "main"), ("later", "main")):
        git(origin, "commit", "--allow-empty", "-m", subject)
        git(origin, "checkout", *then.split())
    (tmp_path / "python").write_text(PYTHON)
    (tmp_path / "python").chmod(0o755)

    def run(base, options="", branch="change"):
        git(tmp_path, "clone", "--depth=1", f"--branch={branch}", origin.as_uri(), "checkout")
        environment = {
            **{"FRAMEWORK": "jax", "INSTALL": "git log -1 --format=%s", "TIME": "1m", "OUT": "out"},
            **{"BASE": base, "OPTIONS": options, "DEFAULT_BRANCH": "main", "GITHUB_ACTION_PATH": str(ROOT)},
            **{"RUNNER_TEMP": str(tmp_path), "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        }
        script = ["bash", ROOT / ".github" / "compare-with-base.sh"]
        return subprocess.run(script, cwd=tmp_path / "checkout", env=environment, capture_output=True, text=True)

    return run


def test_options_may_have_lines_and_quotes_and_stay_text(action):
    done = action("main", "--op index_add \\\r\n  --target 'jax:cpu:*'\n--cases \"my $(id) cases\"\n")
    assert done.stdout.splitlines()[-6:] == ["--op", "index_add", "--target", "jax:cpu:*", "--cases", "my $(id) cases"]


@pytest.mark.parametrize(("base", "subject"), [(FIRST_PUSH, "fork"), ("main", "later")])
def test_the_base_is_found_from_a_shallow_checkout(action, base, subject):
    done = action(base)
    assert (done.returncode, done.stdout.splitlines()[:2]) == (0, [subject, "two"]), done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([""], "set the input 'base'"),
        ([FIRST_PUSH, "", "main"], "no earlier commit"),
        (["mian"], "'mian' is no commit"),
        (["main", "--op 'x"], "unclosed quote"),
    ],
)
def test_what_cannot_be_compared_is_named(action, arguments, words):
    done = action(*arguments)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
