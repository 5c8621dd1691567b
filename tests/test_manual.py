"""The manual's commands, run as a user would: from an installed wheel, outside the checkout."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from rollwise.cli.main import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rollwise ")]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Options for a subprocess that sees the wheel's packages before the checkout's."""
    site = tmp_path_factory.mktemp("site")
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
    ]
    subprocess.run([*pip, "--target", site, ROOT], check=True)
    options = {"cwd": tmp_path_factory.mktemp("work"), "env": {**os.environ, "PYTHONPATH": str(site)}}
    where = "import rollwise as a, rollwise_fw as b, rollwise_models as c; print(a, b, c)"
    assert subprocess.check_output([sys.executable, "-c", where], text=True, **options).count(str(site)) == 3
    return options


def test_the_readme_runs_the_demo_through_to_the_report(cli, installed):
    printed = [cli(*arguments, **installed) for arguments in commands("README.md")]
    assert "SIMULATED" in printed[0]
    assert "level 4" in printed[0]
    demo = installed["cwd"] / "rollwise-demo"
    assert "SIMULATED" in (demo / "report" / "report.html").read_text(encoding="utf-8")
    assert (demo / "roller.onnx").stat().st_size > 0
    assert not list(installed["cwd"].glob("**/.rollwise-*"))


def test_the_tutorial_and_the_python_page(cli, installed):
    printed = [cli(*arguments, **installed) for arguments in commands("docs/tutorial.md")]
    assert len(printed) == 10
    assert "97.8" in printed[-1]
    assert (installed["cwd"] / "report" / "report.html").is_file()
    program = "\n".join(blocks("docs/python.md", "python"))
    assert "vibration off" in subprocess.check_output([sys.executable, "-c", program], text=True, **installed)


def test_the_wheel_holds_the_demo_models(cli, installed):
    cli("simulate", "--out", "tiny", "--lanes", 1, "--passes", 1, "--seconds", 6, **installed)
    lines = cli("classify", "demo", "tiny/lane1-pass01.csv", "--json", **installed).splitlines()
    assert all(json.loads(line)["simulated"] for line in lines)
    assert "simulated_model" in cli("correct", "demo", "tiny/readings.csv", **installed)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_an_example(cli, command):
    assert re.search(rf"Example:\s+rollwise {command}", cli(*command.split(), "--help"))


def test_help_loads_no_heavy_library():
    program = "import sys, rollwise.cli.main as m; m.build_app([]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "scipy", "pandas", "matplotlib", "serial"} & set(loaded)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}
