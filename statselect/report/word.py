"""A document as a Word file. Importing this without python-docx raises the error that says how to install it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from statselect.errors import StatselectError, lacking_extra, listing
from statselect.files.atomic import refuse_overwriting, write_bytes
from statselect.report.document import (
    Block,
    Chart,
    Charts,
    Code,
    Document,
    Folded,
    Heading,
    KeyFigures,
    Paragraph,
    Points,
    Row,
    Table,
)
from statselect.report.words import visible

try:
    from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import Emu, Pt
except ImportError as error:
    raise lacking_extra("To write a Word file", "word") from error

from statselect.report.word_styles import BULLET, TABLE, add_field, blank_document

_PARAGRAPHS = {"body": None, "lead": "Report Lead", "note": "Report Note", "gap": "Report Note"}
# As shares of the font's size: the width of a digit, and the room for a letter, even in a wide face or in bold.
_DIGIT = 0.556
_LETTER = 0.66
# In points.
_MARGINS = 9
_INDENT = 9
# Text wraps rather than make its column wider than this many letters.
_NARROWEST_WRAP = 16
# A table of no more rows than this stays on one page.
_SHORT_TABLE = 14
_CHOSEN = "E2EEF9"


def house_style(templates: Path | None) -> Path | None:
    """The Word file that `templates` is, or that it holds, once it is known to open."""
    if templates is None:
        return None
    # Word keeps a lock file, whose name starts with a tilde, beside an open document.
    found = sorted(templates.glob("[!~]*.[dD][oO][cC][xX]")) if templates.is_dir() else [templates]
    if len(found) != 1 or not found[0].is_file():
        held = f"holds {listing(path.name for path in found)}" if len(found) > 1 else "is neither"
        raise StatselectError(f"For Word, templates must be a .docx file or a folder with one, and {templates} {held}.")
    blank_document(found[0])
    return found[0]


def write(document: Document, path: Path, style: Path | None = None) -> None:
    refuse_overwriting([path], [style] if style else [])
    writer = _Writer(blank_document(style))
    writer.front(document)
    for section in document.sections:
        writer.paragraph(section.title, "Heading 1")
        writer.blocks(section.blocks)
    content = BytesIO()
    writer.file.save(content)
    write_bytes(path, content.getvalue())


class _Writer:
    def __init__(self, file: Any) -> None:
        self.file = file
        page = file.sections[-1]
        margins = (page.left_margin or 0) + (page.right_margin or 0)
        self.width = Emu(page.page_width - margins).pt if page.page_width else 450.0
        self._style_ids: dict[str, str] = {}

    def front(self, document: Document) -> None:
        properties = self.file.core_properties
        properties.title = visible(document.title)[:255]
        properties.author = properties.last_modified_by = properties.comments = ""
        properties.created = properties.modified = datetime.now(UTC)
        self.paragraph(document.title, "Title")
        self.paragraph(document.subtitle, "Subtitle")

    def paragraph(self, text: str, style: str | None = None) -> Any:
        return self.file.add_paragraph(visible(text), style)

    def blocks(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            match block:
                case Heading():
                    self.paragraph(block.text, "Heading 2")
                case Paragraph():
                    self.paragraph(block.text, _PARAGRAPHS[block.role])
                case Points():
                    if block.title:
                        self.paragraph(block.title, "Report Warning" if block.role == "warning" else "Report Label")
                    for item in block.items:
                        self.paragraph(item, BULLET)
                case Code():
                    self.file.add_paragraph("\n".join(map(visible, block.lines)), "Report Code")
                case KeyFigures():
                    self._key_figures(block)
                case Table():
                    self._table(block)
                case Charts():
                    for chart in block.items:
                        self._chart(chart)
                case Folded():
                    if not isinstance(next(iter(block.blocks), None), Heading | Table | Charts):
                        self.paragraph(block.title, "Report Label")
                    self.blocks(block.blocks)

    def _caption(self, kind: str, number: int, title: str, rest: str = "") -> Any:
        caption = self.paragraph(f"{kind} ", "Caption")
        add_field(caption, f"SEQ {kind} \\* ARABIC", str(number))
        caption.add_run(". ")
        caption.add_run(visible(title)).bold = True
        caption.add_run(f" {visible(rest)}".rstrip())
        caption.paragraph_format.keep_together = True
        return caption

    def _chart(self, chart: Chart) -> None:
        from statselect.report.charts.output import as_png

        paragraph = self.paragraph("", "Report Figure")
        picture = paragraph.add_run().add_picture(BytesIO(as_png(chart)))
        shrink = min(1.0, self.width / picture.width.pt, 600 / picture.height.pt)
        picture.width = int(picture.width * shrink)
        picture.height = int(picture.height * shrink)
        picture._inline.docPr.set("title", visible(chart.title))
        picture._inline.docPr.set("descr", visible(chart.alt))
        self._caption("Figure", chart.number, f"{chart.title.rstrip('.')}.", chart.caption)

    def _key_figures(self, figures: KeyFigures) -> None:
        if not figures.items:
            return
        cells = self._grid([self.width / len(figures.items)] * len(figures.items), None).add_row().cells
        for cell, (value, meaning) in zip(cells, figures.items, strict=True):
            self._fill(cell, value, "Report Key Figure")
            cell.add_paragraph(visible(meaning), "Report Note")

    def _grid(self, widths: Sequence[float], style: str | None) -> Any:
        grid = self.file.add_table(0, len(widths), style)
        grid.autofit = False
        for column, width in zip(grid.columns, widths, strict=True):
            column.width = Pt(width)
        return grid

    def _fill(self, cell: Any, text: str, style: str) -> Any:
        if style not in self._style_ids:
            # Finding a style by its name takes most of the time that a cell does.
            self._style_ids[style] = self.file.styles[style].style_id
        paragraph = cell.paragraphs[0]
        paragraph._p.style = self._style_ids[style]
        paragraph.add_run(visible(text))
        return paragraph

    def _table(self, table: Table) -> None:
        self._caption("Table", table.number, table.caption).paragraph_format.keep_with_next = True
        for style in ("Report Cell", "Report Small Cell"):
            size = (self.file.styles[style].font.size or Pt(10)).pt
            least, natural = _widths(table, size)
            if least.sum() <= self.width:
                break
        share = np.clip((self.width - least.sum()) / max((natural - least).sum(), 1), 0, 1)
        widths = least + share * (natural - least)
        grid = self._grid(widths * min(self.width / widths.sum(), 1.15), TABLE)
        header = _unbroken_row(grid)
        header._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for cell, column in zip(header.cells, table.columns, strict=True):
            cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
            layout = self._fill(cell, column.title, style).paragraph_format
            layout.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column.numeric else WD_ALIGN_PARAGRAPH.LEFT
            layout.keep_with_next = True
        for position, row in enumerate(table.rows, 1):
            is_last = position == len(table.rows)
            leads_in = row.role == "term" or (not is_last and table.rows[position].role == "under")
            together = bool(table.note) if is_last else len(table.rows) <= _SHORT_TABLE or leads_in
            self._row(_unbroken_row(grid).cells, row, style, size, together)
        self.paragraph(table.note, "Report Note")

    def _row(self, cells: Sequence[Any], row: Row, style: str, size: float, with_next: bool) -> None:
        for position, (cell, content) in enumerate(zip(cells, row.cells, strict=True)):
            paragraph = self._fill(cell, content.text, style)
            layout = paragraph.paragraph_format
            layout.keep_with_next = with_next or None
            layout.alignment = WD_ALIGN_PARAGRAPH.RIGHT if content.kind == "number" else WD_ALIGN_PARAGRAPH.LEFT
            if content.padding:
                layout.right_indent = Pt(content.padding * size * _DIGIT)
            if row.role == "level" and not position:
                layout.left_indent = Pt(_INDENT)
            if row.role == "chosen":
                paragraph.runs[0].bold = True
                shading = {qn("w:val"): "clear", qn("w:color"): "auto", qn("w:fill"): _CHOSEN}
                cell._tc.get_or_add_tcPr().append(OxmlElement("w:shd", shading))


def _unbroken_row(grid: Any) -> Any:
    row = grid.add_row()
    row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
    return row


def _widths(table: Table, size: float) -> tuple[np.ndarray, np.ndarray]:
    """Each column's width in points: when all that may wrap does, and when nothing does."""
    least = []
    natural = []
    for position, column in enumerate(table.columns):
        cells = [row.cells[position] for row in table.rows]
        lengths = [len(cell.text) + cell.padding for cell in cells]
        unwrapped = [_NARROWEST_WRAP if c.kind == "long" else n for c, n in zip(cells, lengths, strict=True)]
        least.append(max([1, *map(len, column.title.split()), *unwrapped]))
        natural.append(max([least[-1], len(column.title), *lengths]))
    extra = np.full(len(least), float(_MARGINS))
    extra[0] += _INDENT * any(row.role == "level" for row in table.rows)
    return np.array(least) * size * _LETTER + extra, np.array(natural) * size * _LETTER + extra
