"""The styles of a Word report. A house style keeps each one that it defines, and gets ours for the rest."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm, Pt, RGBColor

from statselect.errors import StatselectError

TABLE = "Report Table"
BULLET = "List Bullet"
_ACCENT = "1F4E79"
_GREY = "595959"
_AMBER = "8A4B00"


@dataclass(frozen=True)
class _Style:
    # In points.
    size: float | None = None
    before: float = 0
    after: float = 6
    colour: str | None = None
    bold: bool | None = None
    font: str | None = None
    with_next: bool | None = None
    outline: int | None = None


_STYLES = {
    "Title": _Style(24, 0, 4, _ACCENT, bold=True),
    "Subtitle": _Style(11, 0, 12, _GREY),
    "Heading 1": _Style(16, 20, 6, _ACCENT, bold=True, with_next=True, outline=0),
    "Heading 2": _Style(12.5, 14, 4, _ACCENT, bold=True, with_next=True, outline=1),
    "Caption": _Style(9, 8, 8, bold=False),
    BULLET: _Style(after=3),
    "Report Lead": _Style(12, after=8),
    "Report Note": _Style(9, 4, 8, _GREY),
    "Report Label": _Style(before=8, after=3, bold=True, with_next=True),
    "Report Warning": _Style(before=8, after=3, colour=_AMBER, bold=True, with_next=True),
    "Report Code": _Style(8.5, 4, 8, font="Courier New"),
    "Report Figure": _Style(before=8, after=0, with_next=True),
    "Report Key Figure": _Style(17, 6, 0, _ACCENT, bold=True, with_next=True),
    "Report Cell": _Style(8.5, 1.5, 1.5),
    "Report Small Cell": _Style(7, 1, 1),
}
_TABLE_STYLE = f"""
<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="ReportTable">
  <w:name w:val="{TABLE}"/>
  <w:tblPr>
    <w:tblBorders>
      <w:top w:val="single" w:sz="8" w:color="{_GREY}"/>
      <w:bottom w:val="single" w:sz="8" w:color="{_GREY}"/>
      <w:insideH w:val="single" w:sz="2" w:color="D9D9D9"/>
    </w:tblBorders>
    <w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar>
  </w:tblPr>
  <w:tblStylePr w:type="firstRow">
    <w:rPr><w:b/></w:rPr>
    <w:tcPr>
      <w:tcBorders><w:bottom w:val="single" w:sz="6" w:color="{_GREY}"/></w:tcBorders>
      <w:shd w:val="clear" w:color="auto" w:fill="F2F2F2"/>
    </w:tcPr>
  </w:tblStylePr>
</w:style>"""
_BULLETS = f"""
<w:abstractNum {nsdecls("w")} w:abstractNumId="{{}}">
  <w:lvl w:ilvl="0">
    <w:numFmt w:val="bullet"/><w:lvlText w:val="•"/><w:pPr><w:ind w:left="340" w:hanging="340"/></w:pPr>
  </w:lvl>
</w:abstractNum>"""


def blank_document(house_style: Path | None) -> Any:
    """With no text, but with the styles, page, headers and footers that the report will have."""
    document = _plain() if house_style is None else _emptied(house_style)
    for name, style in _STYLES.items():
        if name not in document.styles:
            _add(document, name, style)
    if TABLE not in document.styles:
        document.styles.element.append(parse_xml(_TABLE_STYLE))
    return document


def add_field(paragraph: Any, instruction: str, shown: str) -> None:
    """Text that Word keeps up to date, such as a caption's number."""
    field = parse_xml(f'<w:fldSimple {nsdecls("w")} w:instr="{instruction}"/>')
    field.append(paragraph.add_run(shown)._r)
    paragraph._p.append(field)


def _plain() -> Any:
    document = docx.Document()
    for name in _STYLES:
        if name in document.styles:
            document.styles[name].delete()
    normal = document.styles["Normal"]
    normal.font.name = "Arial"
    normal.font.size = Pt(10)
    normal.paragraph_format.space_after = Pt(6)
    normal.paragraph_format.line_spacing = 1.1
    page = document.sections[0]
    page.page_width = Mm(210)
    page.page_height = Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    add_field(footer, "PAGE", "1")
    for setting in document.settings.element.xpath('.//w:compatSetting[@w:name="compatibilityMode"]'):
        setting.set(qn("w:val"), "15")
    return document


def _emptied(path: Path) -> Any:
    try:
        document = docx.Document(str(path))
    # A damaged file fails in the zip, the XML or the package, with no base in common.
    except Exception as error:
        raise StatselectError(f"Cannot use {path} as a house style. Save it from Word as a .docx file.") from error
    # A later section may have no header or footer of its own, and show the one before.
    last = document.element.body.get_or_add_sectPr()
    for section in reversed(document.element.xpath("./w:body/w:p/w:pPr/w:sectPr")):
        own = {(each.tag, each.get(qn("w:type"))) for each in last}
        for reference in section.xpath("w:headerReference | w:footerReference"):
            if (reference.tag, reference.get(qn("w:type"))) not in own:
                last.insert(0, deepcopy(reference))
    document.element.body.clear_content()
    return document


def _add(document: Any, name: str, wanted: _Style) -> None:
    style = document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH, builtin=not name.startswith("Report"))
    style.base_style = document.styles.default(WD_STYLE_TYPE.PARAGRAPH)
    style.quick_style = True
    style.font.name = wanted.font
    style.font.bold = wanted.bold
    if wanted.size:
        style.font.size = Pt(wanted.size)
    if wanted.colour:
        style.font.color.rgb = RGBColor.from_string(wanted.colour)
    style.paragraph_format.space_before = Pt(wanted.before)
    style.paragraph_format.space_after = Pt(wanted.after)
    style.paragraph_format.keep_with_next = wanted.with_next
    properties = style.element.get_or_add_pPr()
    if wanted.outline is not None:
        properties.append(parse_xml(f'<w:outlineLvl {nsdecls("w")} w:val="{wanted.outline}"/>'))
    if name == BULLET:
        properties.get_or_add_numPr().get_or_add_numId().val = _bullets(document)


def _bullets(document: Any) -> int:
    """Define a bulleted list, and return its number."""
    if not any(each.reltype == RELATIONSHIP_TYPE.NUMBERING for each in document.part.rels.values()):
        # python-docx cannot make this part, but its default document has one.
        document.part.relate_to(docx.Document().part.numbering_part, RELATIONSHIP_TYPE.NUMBERING)
    numbering = document.part.numbering_part.element
    unused = 1 + max(map(int, numbering.xpath("w:abstractNum/@w:abstractNumId")), default=0)
    numbering.insert_element_before(parse_xml(_BULLETS.format(unused)), "w:num", "w:numIdMacAtCleanup")
    return numbering.add_num(unused).numId
