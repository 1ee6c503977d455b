"""A document as a workbook: the answer, a sheet that scores, a sheet for each table, and the rest of the text."""

import math
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from statselect.files.spreadsheet import MAX_TEXT, Book, new_book
from statselect.report import score_sheet
from statselect.report.document import (
    Block,
    Cell,
    Code,
    Document,
    Folded,
    Heading,
    KeyFigures,
    Paragraph,
    Points,
    Section,
    Table,
    unfolded,
)
from statselect.report.score_sheet import ACCENT, GREY, HEADER, Calculator
from statselect.report.words import ABSENT, shortened, visible

_ANSWER = "Answer"
_NOTES = "Notes"
_TEXT_WIDTH = 82
_WIDEST_COLUMN = 60
_FONT_SIZE = 11
_LEADING = 1.3
_TALLEST_ROW = 409
_PARAGRAPHS: dict[str, dict[str, Any]] = {
    "body": {},
    "lead": {"font_size": 13},
    "note": {"font_color": GREY},
    "gap": {"font_color": GREY},
}
_ROLES: dict[str, dict[str, Any]] = {"chosen": {"bold": True, "bg_color": "#E2EEF9"}, "under": {"font_color": GREY}}
_NUMBER = re.compile(r"(?P<below><)?[+-]?(?P<whole>\d[\d,]*)(?:\.(?P<decimals>\d+))?(?P<power>e-?\d+)?(?P<percent>%)?")


def write(document: Document, path: Path, calculator: Calculator | None = None) -> None:
    tables = [block for section in document.sections for block in unfolded(section.blocks) if isinstance(block, Table)]
    names = [_sheet_name(table) for table in tables]
    with new_book(path) as book:
        book.workbook.set_properties({"title": visible(document.title)[:255]})
        front = _TextSheet(book, _ANSWER)
        front.line(document.title, bold=True, font_size=18, font_color=ACCENT)
        front.line(document.subtitle, font_color=GREY)
        score = book.workbook.add_worksheet(score_sheet.NAME) if calculator else None
        for name, table in zip(names, tables, strict=True):
            _write_table(book, book.workbook.add_worksheet(name), table)
        front.sections(document.sections[:1])
        if others := [section for section in document.sections[1:] if any(map(_is_text, unfolded(section.blocks)))]:
            _TextSheet(book, _NOTES).sections(others)
        if calculator:
            score_sheet.write(book, score, calculator)
        contents = {score_sheet.NAME: "Score: predict for your own rows"} if calculator else {}
        front.links(contents | {name: _caption(table) for name, table in zip(names, tables, strict=True)})
        for sheet in book.workbook.worksheets():
            sheet.set_paper(9)
            sheet.fit_to_pages(1, 0)


def _is_text(block: Block) -> bool:
    return isinstance(block, Paragraph | Points | Code | KeyFigures)


def _caption(table: Table) -> str:
    return f"Table {table.number}. {table.caption}"


def _sheet_name(table: Table) -> str:
    """At most 31 characters, without those that Excel forbids. The number makes it unique."""
    subject = re.split("[,:;]", table.caption)[0]
    plain = re.sub(r"[^\w ²()-]|[\U00010000-\U0010ffff]", " ", f"{table.number} {subject}")
    return textwrap.shorten(plain, 31, placeholder="…", break_on_hyphens=False)


class _TextSheet:
    def __init__(self, book: Book, name: str) -> None:
        self.book = book
        self.sheet = book.workbook.add_worksheet(name)
        self.sheet.hide_gridlines(2)
        self.sheet.set_column(0, 0, _TEXT_WIDTH)
        # LibreOffice does not shrink a lone column to fit the page.
        self.sheet.set_column(1, 1, 1)
        self.book.text(self.sheet, 0, 1, " ")
        self.row = 0

    def line(self, text: str, **style: Any) -> None:
        self.sheet.set_row(self.row, _height(text, _TEXT_WIDTH, style.get("font_size", _FONT_SIZE)))
        self.book.text(
            self.sheet, self.row, 0, shortened(visible(text), MAX_TEXT), text_wrap=True, valign="top", **style
        )
        self.row += 1

    def heading(self, text: str) -> None:
        self.row += self.row > 0
        self.line(text, bold=True, font_size=14, font_color=ACCENT)

    def sections(self, sections: Sequence[Section]) -> None:
        for section in sections:
            self.heading(section.title)
            for block in section.blocks:
                self._block(block)

    def _block(self, block: Block) -> None:
        match block:
            case Heading():
                self.line(block.text, bold=True, font_color=ACCENT)
            case Paragraph():
                self.line(block.text, **_PARAGRAPHS[block.role])
            case Points():
                if block.title:
                    self.line(block.title, bold=True)
                for item in block.items:
                    self.line(f"• {item}")
            case Code():
                for line in block.lines:
                    self.line(line, font_name="Courier New", font_size=9)
            case KeyFigures():
                for value, meaning in block.items:
                    self.line(f"{value}  {meaning}", bold=True, align="left", indent=1)
            case Folded():
                if any(map(_is_text, block.blocks[:1])):
                    self.line(block.title, bold=True)
                for inner in block.blocks:
                    self._block(inner)
            case Table():
                self._link(_sheet_name(block), _caption(block))
                if self.sheet.name == _ANSWER:
                    for row in block.rows:
                        self.line("  ·  ".join(cell.text for cell in row.cells if cell.text), align="left", indent=1)
                    self.line(block.note, font_color=GREY)

    def _link(self, sheet: str, text: str) -> None:
        self.sheet.write_url(self.row, 0, f"internal:'{sheet}'!A1")
        self.line(text, font_color=ACCENT, underline=1)

    def links(self, contents: dict[str, str]) -> None:
        if contents:
            self.heading("Sheets")
        for sheet, text in contents.items():
            self._link(sheet, text)


def _height(text: str, width: float, font_size: float = _FONT_SIZE) -> float:
    """That of wrapped text, in points. Not every program fits a row to its text on opening."""
    lines = len(textwrap.wrap(text, max(int(0.92 * width * _FONT_SIZE / font_size), 1))) or 1
    return min(lines * font_size * _LEADING + 3, _TALLEST_ROW)


def _write_table(book: Book, sheet: Any, table: Table) -> None:
    widths = []
    for position, column in enumerate(table.columns):
        texts = [*column.title.split(), *(row.cells[position].text for row in table.rows)]
        widths.append(min(max(max(map(len, texts), default=0) + 5, 11), _WIDEST_COLUMN))
        sheet.set_column(position, position, widths[-1])
        book.text(sheet, 1, position, visible(column.title), **HEADER, **_aligned(table, position))
    sheet.set_row(1, max(map(_height, (column.title for column in table.columns), widths)))
    for number, row in enumerate(table.rows, 2):
        sheet.set_row(number, max(map(_height, (cell.text for cell in row.cells), widths)))
        for position, cell in enumerate(row.cells):
            style = {"valign": "top", **_aligned(table, position), **_ROLES.get(row.role, {})}
            if row.role == "level" and not position:
                style["indent"] = 2
            _write_cell(book, sheet, number, position, cell, style)
    _write_across(book, sheet, 0, widths, _caption(table), bold=True, font_color=ACCENT)
    if table.note:
        _write_across(book, sheet, len(table.rows) + 3, widths, table.note, font_color=GREY)
    sheet.freeze_panes(2, 0)
    sheet.repeat_rows(1)
    if sum(widths) > _TEXT_WIDTH:
        sheet.set_landscape()


def _aligned(table: Table, position: int) -> dict[str, Any]:
    return {"align": "right"} if table.columns[position].numeric else {"align": "left", "indent": int(position > 0)}


def _write_across(book: Book, sheet: Any, row: int, widths: Sequence[int], text: str, **style: Any) -> None:
    if len(widths) > 1:
        sheet.merge_range(row, 0, row, len(widths) - 1, "", book.format())
    sheet.set_row(row, _height(text, sum(widths)))
    book.text(sheet, row, 0, shortened(visible(text), MAX_TEXT), text_wrap=True, valign="top", **style)


def _write_cell(book: Book, sheet: Any, row: int, column: int, cell: Cell, style: dict[str, Any]) -> None:
    value = _as_printed(cell) if cell.value is None else cell.value
    if math.isfinite(value) and cell.text:
        book.value(sheet, row, column, float(value), **style, num_format=_number_format(cell.text))
    elif not cell.text or (cell.kind == "number" and cell.text == ABSENT):
        book.value(sheet, row, column, None, **style)
    else:
        book.text(sheet, row, column, shortened(visible(cell.text), MAX_TEXT), **style, text_wrap=True)


def _as_printed(cell: Cell) -> float:
    """For a number that came without its unrounded value."""
    found = _NUMBER.fullmatch(cell.text)
    if cell.kind != "number" or not found or found["below"]:
        return math.nan
    return float(re.sub("[,%]", "", cell.text)) / (100 if found["percent"] else 1)


def _number_format(text: str) -> str:
    """The format under which a number looks as the report prints it."""
    if text.startswith("(") and text.endswith(")"):
        return f'"("{_number_format(text[1:-1])}")"'
    found = _NUMBER.fullmatch(text)
    if not found:
        return "General"
    decimals = "." + "0" * len(found["decimals"]) if found["decimals"] else ""
    if found["power"] or (found["below"] and not found["percent"]):
        return f"0{'.0' if found['below'] else decimals}E+00"
    return f"{'#,##0' if ',' in found['whole'] else '0'}{decimals}{found['percent'] or ''}"
