"""Reports as a reader meets them: the text, the tables and the figures of the written file."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import statselect as ss

from support import dataset, small


class Page(HTMLParser):
    """`tables` maps each caption, without its number, to rows of cells by column title."""

    def __init__(self, path):
        super().__init__()
        self.path, self.tags, self.sections, self.tables, self.code, self.images = path, [], {}, {}, [], {}
        self._open, self._section, self._kind, self._cells, self._titles = [], "", None, [], None
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.sections.values())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        if tag == "img":
            self.images[self._kind] = base64.b64decode(attributes["src"].partition(",")[2])
        elif tag not in ("meta", "link"):
            self._open.append([tag, ""])
        if tag == "section":
            self._section = attributes["id"]
        elif tag == "figure":
            self._kind = attributes["id"].removeprefix("figure-")

    def handle_data(self, data):
        if self._open and self._open[-1][0] != "style":
            self.sections[self._section] = self.sections.get(self._section, "") + data + " "
            for element in self._open[-3:]:
                element[1] += data

    def handle_endtag(self, tag):
        opened, text = self._open.pop()
        assert opened == tag
        if tag == "caption":
            self._rows, self._titles = self.tables.setdefault(re.sub(r"^Table \d+\.", "", text).strip(), []), None
        elif tag in ("th", "td"):
            self._cells.append(text)
        elif tag == "tr":
            if self._titles:
                self._rows.append(dict(zip(self._titles, self._cells, strict=True)))
            self._titles, self._cells = self._titles or self._cells, []
        elif tag == "code":
            self.code.append(text)

    def table(self, start):
        """The rows of the one table whose caption starts so, by their first cell."""
        (rows,) = (rows for caption, rows in self.tables.items() if caption.startswith(start))
        return {next(iter(row.values())): row for row in rows}

    def labels(self, kind):
        """The text in a chart. Parsing it also proves the SVG well formed."""
        texts = ElementTree.fromstring(self.images[kind]).iter("{http://www.w3.org/2000/svg}text")
        return [element.text or "" for element in texts]

    @staticmethod
    def number(text):
        return float(text.replace(",", "").strip("()<%"))


@pytest.fixture(scope="session")
def page_of(tmp_path_factory):
    def write(result, **options):
        return Page(result.report(tmp_path_factory.mktemp("report") / "r.html", **options))

    return write


@pytest.fixture(scope="session")
def hitters():
    return ss.select("log(Salary) ~ .", dataset("hitters"), method="forward", criterion="aic")


@pytest.fixture(scope="session")
def hitters_page(hitters, page_of):
    return page_of(hitters)


@pytest.fixture(scope="session")
def simple():
    return ss.select("y ~ .", small(), method="forward")


@pytest.fixture(scope="session")
def awkward_levels():
    markup = ["<marquee>a</marquee>", "$5%-$10%", "x|y", "{{ 7*191 }}", "**b** [x](y) `c`", "1. _a_ & ~~b~~ \\"]
    return ["!first", *markup, "a\nb", "東京都"]


@pytest.fixture(scope="session")
def awkward(awkward_levels):
    """A fit whose columns, levels and row labels all look like markup, or are far too long."""
    levels = np.resize(awkward_levels, 90)
    frame = small(90).assign(g=levels, y=lambda d: d.y + 5 * (levels == "x|y") + d.c + d.e)
    frame.index = [f"$r_{row}^$ <i>{'long' * 20}" for row in range(90)]
    renamed = {"a": "<blink>_a $x^$", "b": "_" + "very_long_name" * 15, "c": "面積\n(m²)", "e": "```\x00"}
    return ss.select("y ~ .", frame.rename(columns=renamed), method="forward")


@pytest.fixture(scope="session")
def awkward_page(awkward, page_of):
    return page_of(awkward, title="<script>alert(1)</script>")


@pytest.fixture(scope="session")
def comparison():
    return ss.compare("y ~ .", small(), methods=["forward", "backward", "ridge"], max_terms=3, cv=4)


@pytest.fixture(scope="session")
def comparison_page(comparison, page_of):
    return page_of(comparison)


@pytest.fixture(scope="session")
def formulas():
    frame = small(120).assign(g=[f"g{row % 12}" for row in range(120)])
    return ss.compare({"base": "y ~ a", "controls": "y ~ a + b + g", "curve": "y ~ a + ns(b, 3)"}, frame, cv=4)


@pytest.fixture(scope="session")
def formulas_page(formulas, page_of):
    return page_of(formulas)
