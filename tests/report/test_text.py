"""Names and levels stay text: in the page, the charts, the notebook, Markdown and Word."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest

needs_pandoc = pytest.mark.skipif(not shutil.which("pandoc"), reason="pandoc is not installed")


@pytest.fixture(scope="module")
def markdown(awkward, tmp_path_factory):
    return awkward.report(tmp_path_factory.mktemp("markdown") / "my report (1) #2.md", title="1. *a* <b>")


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(child)


def test_html(awkward_page, awkward_levels):
    assert not {"marquee", "blink", "script", "i"} & {tag for tag, _ in awkward_page.tags}
    assert {level.replace("\n", "\\n") for level in awkward_levels} <= set(awkward_page.table("Coefficients"))
    assert "\x00" not in awkward_page.text


def test_charts(awkward_page):
    labels = {text for kind in awkward_page.images for text in awkward_page.labels(kind)}
    assert {"$5%-$10% (10)", "東京都 (10)", "<blink>_a $x^$"} <= labels
    assert max(map(len, labels)) < 70


def test_notebook(awkward):
    summary = awkward._repr_html_()
    assert "<blink>" not in summary and "&lt;marquee&gt;" in summary


def test_markdown_tables_keep_their_shape(markdown):
    for table in re.findall(r"(?:^\|.*\n)+", markdown.read_text(encoding="utf-8"), re.M):
        assert len({re.sub(r"\\.", "", line).count("|") for line in table.splitlines()}) == 1


@needs_pandoc
@pytest.mark.parametrize("dialect", ["gfm", "markdown"])
def test_markdown_reads_back_as_the_same_text(markdown, dialect, awkward_page, awkward_levels):
    def read(target):
        command = ["pandoc", "-f", dialect, "-t", target, "--columns=2000", markdown]
        return subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout

    kinds = [node.get("t") for node in nodes(json.loads(read("json")))]
    assert not {"RawInline", "RawBlock", "Math", "Code", "Strikeout", "OrderedList", "Superscript"} & set(kinds)
    assert (kinds.count("Table"), kinds.count("Image")) == (len(awkward_page.tables), len(awkward_page.images))
    text = read("plain")
    assert all(level.replace("\n", "\\n") in text for level in awkward_levels)


@needs_pandoc
def test_word_gets_every_figure(markdown, awkward_page):
    command = ["pandoc", "--fail-if-warnings", markdown.name, "-o", "r.docx"]
    subprocess.run(command, cwd=markdown.parent, check=True)
    with zipfile.ZipFile(markdown.with_name("r.docx")) as word:
        assert sum(name.endswith(".png") for name in word.namelist()) == len(awkward_page.images)
