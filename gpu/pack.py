"""Pack this checkout, its GPU tests and what they need into one file, for a machine with no network."""

import json
import re
import shutil
import sys
import tempfile
import tomllib
import zipapp
from pathlib import Path
from typing import Annotated, Literal

import typer
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from gpu.run import MANIFEST, SPARES
from harness.bisect.index import Index, UvError

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
# NumPy is part of the build under test, and uv is of no use without an index.
LEFT_OUT = ("numpy", "uv")
SPARE = "ml_dtypes"  # JAX and TensorFlow bring their own, and PyTorch none


def requirements() -> list[str]:
    named = [*PROJECT["project"]["dependencies"], "pytest"]
    return [line for line in named if Requirement(line).name not in (*LEFT_OUT, SPARE)]


def copy_checkout(folder: Path) -> None:
    """With no more of an installation than the record of its version."""
    for name in (*PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"], "tests", "benchmarks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    shutil.copy(ROOT / "gpu" / "run.py", folder / "__main__.py")
    name, version = PROJECT["project"]["name"], PROJECT["project"]["version"]
    (record := folder / f"{name}-{version}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")


def archive(folder: Path, python: str, machine: str, out: Path) -> None:
    (folder / MANIFEST).write_text(json.dumps({"python": python, "machine": machine}))
    out.parent.mkdir(parents=True, exist_ok=True)
    zipapp.create_archive(folder, out, compressed=True)


def pack(
    python: Annotated[str, typer.Option(help="The other machine's Python.")] = "{}.{}".format(*sys.version_info),
    machine: Annotated[Literal["x86_64", "aarch64"], typer.Option(help="Its processor.")] = "x86_64",
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("dist/tensorparity-gpu.pyz"),
) -> None:
    """Pack this checkout for a Linux machine that has the frameworks and no network."""
    supported, given = PROJECT["project"]["requires-python"], re.fullmatch(r"(3\.\d+)(\.\d+)?", python)
    if not given or given[1] not in SpecifierSet(supported):
        raise typer.BadParameter(f"write a release {supported}, such as 3.12", param_hint="--python")
    index, platform, out = Index(), f"{machine}-manylinux_2_28", out.expanduser()  # what PyTorch's wheels need
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            index.unpack(requirements(), folder, given[1], platform)
            index.unpack([SPARE], folder / SPARES, given[1], platform, "--no-deps")
        except UvError as error:
            raise SystemExit(f"cannot fetch the wheels for Python {python} on {machine}: {error}") from None
        copy_checkout(folder)
        archive(folder, given[1], machine, out)
    print(f"wrote {out} ({out.stat().st_size / 2**20:.0f} MiB). On the other machine: python {out.name}")


if __name__ == "__main__":
    typer.run(pack)
