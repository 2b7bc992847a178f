"""The manual's samples in Python, and its commands for the program."""

import gzip
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def read_samples(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))


def read_commands(page):
    lines = read_samples(page, "sh").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.startswith("entrodraw ")]


def write_inputs(run_program):
    """The files that the commands read without creating them."""
    rng = np.random.default_rng(1)
    beam = rng.uniform(5, 20, 300)
    events = [beam * rng.gamma(9, size=300), beam, rng.normal(size=300), rng.uniform(1, 2, 300)]
    for name, header, columns in [
        ("masses.csv", "mass_gev", rng.normal(91, 3, 300)),
        ("events.csv", "energy,beam,angle,w", np.column_stack(events)),
    ]:
        np.savetxt(name, columns, delimiter=",", header=header, comments="")
    Path("cobalt.csv").write_text("energy,intensity\n1.173,1\n1.332,1\n")
    Path("sigma.csv").write_text("E,elastic,capture\n1,9,3\n1e6,4,0.1\n")
    Path("menu.csv").write_text(
        "meal,price,calories,share\nburger,1,1000,2\nchicken,2,600,2\nfish,3,400,1\n"
    )
    Path("test.events").write_text("noun after=the\nverb after=to\n")
    Path("train.events.gz").write_bytes(gzip.compress(Path("test.events").read_bytes()))
    for name in ("planck", "signal", "background"):
        run_program("train", "exp(-x)", "--domain", "0:9", "-o", f"{name}.edraw")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = read_samples(ROOT / page, "python")
    assert samples
    exec(samples, {})


@pytest.mark.parametrize(
    "page", sorted(filter(read_commands, ROOT.glob("docs/*.md"))), ids=lambda page: page.name
)
def test_the_commands_succeed(page, run_program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs(run_program)
    for command in read_commands(page):
        is_redirected = ">" in command
        arguments = command[1 : command.index(">") if is_redirected else None]
        run_program(*arguments, stdout=subprocess.DEVNULL if is_redirected else subprocess.PIPE)
