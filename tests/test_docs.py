"""Every example in the README and the manual runs, and every link between their pages resolves."""

import inspect
import re
import shlex
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import statselect as ss
from statselect.cli import main
from statselect.options import Options

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    ours = [line for line in lines if line.startswith("statselect ") and re.search(r"houses\.csv|model\.json", line)]
    return [shlex.split(line, comments=True) for line in ours]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ss.load_ames()[["Sale_Price", "Year_Built", "Lot_Area", "Street"]].to_csv("houses.csv", index=False)
    for words in commands(page):
        monkeypatch.setattr(sys, "argv", words)
        with pytest.raises(SystemExit) as stopped:
            main()
        assert stopped.value.code == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_has_every_option_and_member_as_the_code_does():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", text, re.MULTILINE))
    assert [each.name for each in fields(Options) if f"`{each.name}`" not in first_cells] == []
    for name in dir(fit := ss.fit("Sale_Price ~ Lot_Area", ss.load_ames())):
        is_call = inspect.isfunction(getattr(type(fit), name, None))
        parameters = inspect.signature(getattr(fit, name)).parameters.values() if is_call else ()
        arguments = ", ".join(
            each.name + ("" if each.default is each.empty else f"={each.default!r}") for each in parameters
        )
        assert name.startswith("_") or (f"`{name}({arguments})`" if is_call else f"`{name}`") in first_cells.replace(
            '"', "'"
        )
