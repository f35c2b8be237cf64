"""Tasks: `python -m nox --list`. Arguments after `--` go to the command that a session runs."""

import platform
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import nox

nox.options.sessions = ["tests", "lint", "types"]
# The frameworks are gigabytes, so the sessions share one environment in place of having one each.
nox.options.default_venv_backend = "none"

ROOT = Path(__file__).parent.absolute()
SHARED = ROOT / ".nox" / f"shared-{sys.version_info.major}.{sys.version_info.minor}"
PACKAGES = ("oracles", "strategies", "reports", "harness")

JAX = "jax==0.10.2"
TENSORFLOW = "tensorflow-cpu" if (platform.system(), platform.machine()) == ("Linux", "x86_64") else "tensorflow"
FRAMEWORKS = ("torch==2.13.0", f"{TENSORFLOW}==2.22.0", JAX)
TRITON = "triton==3.7.1; sys_platform == 'linux'"  # the release that belongs to that torch
MLX = "mlx[cpu]==0.32.5; sys_platform == 'linux' or platform_machine == 'arm64'"
ONNX = ("onnx==1.24.0", "onnx-ir==1.2.0", "onnxscript==0.7.2", "onnxruntime==1.32.0")
TEST_TOOLS = ("pytest", "pytest-xdist", "dask[distributed]", "playwright", TRITON, MLX, *ONNX)
# Pinned, because a new release of any of these brings new complaints about unchanged code.
LINTERS = ("ruff==0.17.8", "import-linter==2.18")
MYPY = "mypy==2.5.0"

# The command line for any interpreter, wherever its scripts were put.
TENSORPARITY = ("-c", "from harness.cli import main; main()")


def make_environment(session: nox.Session, folder: Path) -> Path:
    """Returns the folder of its programs."""
    if not (folder / "bin" / "python").exists():
        session.run(sys.executable, "-m", "virtualenv", "--quiet", folder)
    return folder / "bin"


def shared_programs(session: nox.Session, *requirements: str) -> Path:
    """The programs of the shared environment, once it has this checkout and `requirements`."""
    programs = make_environment(session, SHARED)
    session.log("installing what is missing; the frameworks take a few minutes the first time")
    session.run(programs / "python", "-m", "pip", "install", "--editable", ROOT, *requirements, silent=True)
    return programs


def run_campaign(session: nox.Session, python: str | Path, arguments: Sequence[str]) -> None:
    """A campaign that finds bugs has done its job, so the session succeeds."""
    # Python also exits 1 when an import fails, which must not pass for a finding.
    session.run(python, *TENSORPARITY, "--help", silent=True, log=False)
    session.log(f"tensorparity fuzz {' '.join(arguments)}")
    status = subprocess.run([python, *TENSORPARITY, "fuzz", *arguments], check=False).returncode
    if status == 1:
        session.log("tensorparity works, and it found bugs in the frameworks: see the report named above.")
    elif status:
        session.error(f"tensorparity exited with status {status}; the reason is above")


@nox.session
def fuzz(session: nox.Session) -> None:
    """Install the pinned frameworks, and run a short campaign."""
    run_campaign(session, shared_programs(session, *FRAMEWORKS) / "python", ["--time", "2m", *session.posargs])


@nox.session
def tests(session: nox.Session) -> None:
    """Install the pinned frameworks, and run the tests."""
    programs = shared_programs(session, *FRAMEWORKS, *TEST_TOOLS)
    # A file's tests share their workers, and starting a framework costs more than most tests do.
    options = ("--numprocesses=auto", "--maxprocesses=6", "--dist=loadfile")
    # Many containers keep no bytecode, and every command that a test starts would compile the package again.
    session.run(programs / "pytest", *options, *session.posargs, env={"PYTHONDONTWRITEBYTECODE": None})


@nox.session
def lint(session: nox.Session) -> None:
    """Check style, formatting and the direction of imports."""
    programs = shared_programs(session, *LINTERS)
    session.run(programs / "ruff", "check")
    session.run(programs / "ruff", "format", "--check")
    session.run(programs / "lint-imports")


@nox.session
def types(session: nox.Session) -> None:
    """Check the types, strictly."""
    programs = shared_programs(session, MYPY, "types-psutil", "nox", "pytest", "dask[distributed]")
    session.run(programs / "mypy", *session.posargs)


@nox.session
def gpu(session: nox.Session) -> None:
    """Run the GPU tests and a short campaign with this interpreter's frameworks. `-- cpu` rehearses it without one."""
    # No framework is among these, so the build under test stays.
    session.run(sys.executable, "-m", "pip", "install", "--editable", ROOT, "pytest", silent=True)
    session.run(sys.executable, "-m", "gpu.run", *session.posargs)


@nox.session
def pack(session: nox.Session) -> None:
    """Write one file that does what `gpu` does on a machine with no network. `-- --python 3.12` names its Python."""
    session.run(shared_programs(session) / "python", "-m", "gpu.pack", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """Measure speed, and how many planted bugs a campaign finds."""
    programs = shared_programs(session, *FRAMEWORKS)
    session.run(programs / "python", "-m", "benchmarks.speed")
    session.run(programs / "python", "-m", "benchmarks.planted")


@nox.session
def nightly(session: nox.Session) -> None:
    """Replay the history, then explore with a fresh seed. Fails on a new or returned finding."""
    programs = shared_programs(session, *FRAMEWORKS, TRITON, MLX)
    (ROOT / "runs").mkdir(exist_ok=True)
    session.run(programs / "tensorparity", "fuzz", "--time=1h", "--history=runs/history.sqlite", *session.posargs)


def check_installed(
    session: nox.Session, source: str, environment: Path, folder: Path, extra: str, pins: Sequence[str]
) -> None:
    """Install from the URL `source` and use the result as a newcomer would, in `folder`."""
    programs = make_environment(session, environment)
    pip_install = (programs / "python", "-m", "pip", "install", "--quiet", "--no-compile")
    tensorparity, clean = programs / "tensorparity", {"PYTHONPATH": None}
    (folder / "reports").mkdir(parents=True)
    for own in ("harness.py", "strategies.py", "oracles.py", "reports/__init__.py"):
        (folder / own).write_text(f"raise SystemExit('the working folder has shadowed the package, with {own}')\n")

    with session.chdir(folder):
        session.run(*pip_install, f"tensorparity @ {source}", env=clean)
        (site,) = programs.parent.glob("lib/python*/site-packages")
        committed = session.run("git", "-C", ROOT, "ls-tree", "-r", "--name-only", "HEAD", *PACKAGES, silent=True)
        if absent := [name for name in str(committed).splitlines() if not (site / name).exists()]:
            session.error(f"not in the package: {', '.join(absent)}")
        refusal = session.run(tensorparity, "fuzz", env=clean, success_codes=[2], silent=True)
        if "pip install 'tensorparity[all]'" not in str(refusal):
            session.error(f"with no framework, the message names no extra: {refusal}")

        session.run(*pip_install, f"tensorparity[{extra}] @ {source}", *pins, env=clean)
        session.run(tensorparity, "replay", site / "harness" / "examples", env=clean, silent=True)
        session.run(tensorparity, "fuzz", "--programs=4", "--jobs=1", "--out=run", env=clean, success_codes=[0, 1])
    for report in ("run.json", "summary.md", "report.html", "junit.xml"):
        if not (folder / "run" / report).exists():
            session.error(f"the campaign wrote no {report}")


@nox.session
def install(session: nox.Session) -> None:
    """Install a wheel, then the last commit by its git URL: bare, then with JAX or, after `-- all`, every framework."""
    if session.posargs not in ([], ["all"]):
        session.error("the only argument is `all`")
    # The extra asks for `tensorflow`, and `tensorflow-cpu` beside it would overwrite its files.
    extra, pins = ("all", [pin.replace("-cpu", "") for pin in FRAMEWORKS]) if session.posargs else ("jax", [JAX])
    with tempfile.TemporaryDirectory() as name:
        scratch, awkward = Path(name), Path(name) / "première fois"
        builder = make_environment(session, scratch / "builder") / "python"
        session.run(builder, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", awkward, ROOT)
        (wheel,) = awkward.glob("*.whl")
        # Inductor does not quote torch's own folder for the C++ compiler, so that one cannot have a space.
        environments = scratch if session.posargs else awkward
        for label, source in (("wheel", wheel.as_uri()), ("git", f"git+{ROOT.as_uri()}")):
            check_installed(session, source, environments / label, awkward / f"from {label}", extra, pins)
