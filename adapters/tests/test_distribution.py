"""The package as a user gets it, and the examples."""

import importlib
import os
import re
import subprocess
import sys
import zipfile

import pytest

from programs import needs_swarm
from sidecar import ROOT

FRAMEWORKS = {
    "agent-framework": "agent_framework",
    "autogen": "autogen_agentchat",
    "ag2": "autogen",
    "agents": "agents",
    "swarm": "swarm",
    "langgraph": "langgraph",
    "litellm": "litellm",
}

# Runs an example from the wheel, with every framework but its own out of reach.
ALONE = """
import runpy, sys
wheel, example, *others = sys.argv[1:]
sys.modules.update(dict.fromkeys(others))
sys.path[:] = [wheel, *(p for p in sys.path if not p.startswith({adapters!r}))]
runpy.run_path(example, run_name="__main__")
assert all(m.__file__.startswith(wheel) for n, m in sys.modules.items() if n.startswith("cadmas"))
""".format(adapters=str(ROOT / "adapters") + os.sep)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT / "adapters", check=True)
    [built] = folder.glob("*.whl")
    zipfile.ZipFile(built).extractall(folder)
    return folder


def test_the_wheel_is_one_typed_package(wheel):
    assert [path.name for path in wheel.glob("*/__init__.py")] == ["__init__.py"]
    assert (wheel / "cadmas/py.typed").exists()


def test_the_wheel_carries_the_projects_licence(wheel):
    [licence] = wheel.glob("*.dist-info/licenses/LICENSE")
    assert licence.read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_without_swarm_the_error_says_where_it_comes_from(monkeypatch):
    monkeypatch.delitem(sys.modules, "cadmas.swarm", raising=False)
    monkeypatch.setitem(sys.modules, "swarm", None)

    with pytest.raises(ImportError, match=r"pip install git\+"):
        importlib.import_module("cadmas.swarm")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[needs_swarm] * (name == "swarm")) for name in FRAMEWORKS]
)
def test_an_example_learns_with_only_its_own_framework(name, wheel, sidecar):
    others = [module for key, module in FRAMEWORKS.items() if key != name]
    ours = {k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "MODEL_", "TASKS"))}
    printed = subprocess.run(
        [sys.executable, "-c", ALONE, wheel, ROOT / "examples" / name / "main.py", *others],
        env=ours | {"CADMAS_URL": sidecar.url},
        cwd=wheel,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout

    right = [int(count) for count in re.findall(r"(\d+)/10 right", printed)]
    assert len(right) == 6, printed
    assert sum(right[3:]) > 20, printed  # either agent alone gets 15 of these 30
