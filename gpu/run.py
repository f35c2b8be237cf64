"""Run the GPU tests, then a short campaign, with this interpreter's frameworks.

    [cpu] [OPTIONS]          OPTIONS are those of `tensorparity fuzz`. `cpu` rehearses it on the CPU targets.
    tensorparity ARGUMENTS   Run any other command.

Findings do not fail it: a campaign that finds bugs has done its job.
"""

# This is also the main program of a pack, so until that is opened it has only the standard library.
import importlib.util
import json
import os
import platform
import sys
import tempfile
import zipfile
from pathlib import Path

MANIFEST = "pack.json"
# What the pack has in this folder is used only if the machine lacks it, since it must agree with the machine's NumPy.
SPARES = "spares"
TESTS = ("harness/test_targets.py", "calls/test_on_a_gpu.py")


def tensorparity(arguments: list[str]) -> int:
    from harness.cli import main

    sys.argv = ["tensorparity", *arguments]
    try:
        main()
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def tests_pass(root: Path) -> bool:
    import pytest

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # the machine's plug-ins may be for another pytest
    examples = ["-p", "harness.pytest_plugin", f"--tensorparity-cases={root / 'harness' / 'examples'}"]
    tests = ["-m", "gpu", *(str(root / "tests" / name) for name in TESTS)]
    status = pytest.main(["-p", "no:cacheprovider", f"--config-file={root / 'pyproject.toml'}", *examples, *tests])
    if status == pytest.ExitCode.INTERRUPTED:
        raise SystemExit("the GPU tests could not be collected, or were interrupted")
    return bool(status == pytest.ExitCode.OK)


def fuzz_options(device: str, given: list[str]) -> list[str]:
    named = {option.partition("=")[0] for option in given}
    defaults = ("--time=3m", f"--target=*:{device}:*", "--no-cross-check")
    return [*(option for option in defaults if option.partition("=")[0] not in named), *given]


def run(root: Path, arguments: list[str]) -> int:
    if arguments[:1] == ["tensorparity"]:
        return tensorparity(arguments[1:])
    device, options = ("cpu", arguments[1:]) if arguments[:1] == ["cpu"] else ("gpu", arguments)
    # A failing test must not cost the campaign, since the machine may be hard to come by.
    passed = tests_pass(root)
    status = tensorparity(["fuzz", *fuzz_options(device, options)])
    if status == 1:
        print("tensorparity works, and it found bugs in the frameworks: see the report named above.")
    elif status:
        return status
    if not passed:
        print("GPU tests failed; see above the campaign", file=sys.stderr)
    return int(not passed)


def misfit(manifest: dict[str, str]) -> str:
    """Why this interpreter cannot use a pack, if it cannot."""
    python, machine = "{}.{}".format(*sys.version_info), f"{platform.system()} {platform.machine()}"
    if (manifest["python"], f"Linux {manifest['machine']}") != (python, machine):
        return (
            f"this pack is for Python {manifest['python']} on Linux {manifest['machine']}, "
            f"and this is Python {python} on {machine}; pack again with --python and --machine"
        )
    return "" if importlib.util.find_spec("numpy") else "this Python has no NumPy; use the one that has the frameworks"


def run_pack(file: Path, arguments: list[str]) -> int:
    with zipfile.ZipFile(file) as pack, tempfile.TemporaryDirectory(prefix="tensorparity-pack-") as folder:
        if reason := misfit(json.loads(pack.read(MANIFEST))):
            print(f"{file.name}: {reason}", file=sys.stderr)
            return 2
        pack.extractall(folder)  # compiled modules cannot be imported from an archive
        # Not through PYTHONPATH: jobs inherit this list, and workers do not, so the frameworks see nothing of the pack.
        sys.path[:] = [folder, *sys.path[1:], str(Path(folder, SPARES))]
        return run(Path(folder), arguments)


if __name__ == "__main__":
    here, arguments = Path(__file__).absolute().parent, sys.argv[1:]
    if arguments[:1] in (["--help"], ["-h"]):
        print(__doc__)
    else:
        sys.exit(run_pack(here, arguments) if here.is_file() else run(here.parent, arguments))
