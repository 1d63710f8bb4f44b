"""Each extra in a clean environment. scripts/check-extras runs this."""

import os
import shutil
import subprocess
import sys

import pytest
import tomllib
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import cadmas
from sidecar import PATIENCE, ROOT
from test_nats import embedded

PROJECT = tomllib.loads((ROOT / "adapters/pyproject.toml").read_text())["project"]
EXTRAS = {"none": [], **PROJECT["optional-dependencies"]}
PYTHON = os.environ.get("EXTRAS_PYTHON", sys.executable)

# For the client alone and for the nats extra, which have no example.
ONE_JOB = """
import cadmas
with cadmas.Client(timeout=60) as client:
    client.report(client.handoff("Refund me", candidates=["ada"]), success=True)
"""


def run(*command, **settings):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **settings).stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", ROOT, folder)
    run("uv", "build", "--quiet", "--python", PYTHON, "--out-dir", folder, folder / "adapters")
    [wheel] = folder.glob("*.whl")  # built from the source distribution, so that is checked too
    return {"git": f"git+{folder.as_uri()}#subdirectory=adapters", "wheel": wheel.as_uri()}


@pytest.fixture
def python(tmp_path):
    """The interpreter of an empty environment."""
    run("uv", "venv", "--quiet", "--python", PYTHON, tmp_path / "env")
    yield tmp_path / "env/bin/python"
    shutil.rmtree(tmp_path / "env")


def lowest(extra):
    """Pin an extra to its lower bounds, and leave the client's to go as low as they then can."""
    pins = []
    for requirement in map(Requirement, EXTRAS[extra] or PROJECT["dependencies"]):
        [bound] = [clause.version for clause in requirement.specifier if clause.operator == ">="]
        pins.append(f"{requirement.name}=={bound}")
    return ["--resolution", "lowest-direct", *pins, *PROJECT["dependencies"]]


@pytest.mark.parametrize("source", ["git", "wheel"])
@pytest.mark.parametrize("versions", ["lowest", "newest"])
@pytest.mark.parametrize("extra", EXTRAS)
def test_an_extra_installs_and_teaches_the_sidecar(
    extra, versions, source, sources, python, binary, tmp_path
):
    package = f"cadmas[{extra}]" if EXTRAS[extra] else "cadmas"
    bounds = lowest(extra) if versions == "lowest" else []
    run("uv", "pip", "install", "-q", "-p", python, f"{package} @ {sources[source]}", *bounds)
    run("uv", "pip", "check", "-q", "-p", python)
    named = {Requirement(each).name for each in (*EXTRAS[extra], *PROJECT["dependencies"])}
    installed = run("uv", "pip", "freeze", "-q", "-p", python).splitlines()
    print(*(pin for pin in installed if canonicalize_name(Requirement(pin).name) in named))

    example = ROOT / "examples" / extra / "main.py"
    program = ["-c", ONE_JOB] if extra in ("none", "nats") else [example]
    sidecar, nats_url = embedded(binary, tmp_path)
    try:
        theirs = ("PYTHONPATH", "OPENAI_", "MODEL_", "CADMAS_", "TASKS")
        clean = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        url = nats_url if extra == "nats" else sidecar.url
        run(python, *program, env=clean | {"CADMAS_URL": url, "TASKS": "10"}, cwd=tmp_path)
        with cadmas.Client(sidecar.url, timeout=PATIENCE) as client:
            assert any(belief.observations for belief in client.list_beliefs())
    finally:
        sidecar.stop()
