"""Putting a document on disk, so that a failure leaves the old report whole."""

import base64
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from statselect.errors import StatselectError
from statselect.files.atomic import write_bytes
from statselect.fitting.analysis import Analysis
from statselect.report.charts.output import as_png, as_svg
from statselect.report.document import Document
from statselect.report.request import WORD, Request
from statselect.report.templating import HTML, Templates


@dataclass(frozen=True)
class Image:
    source: Markup
    width: int = 0
    height: int = 0


def write(document: Document, request: Request, analysis: Analysis | None = None) -> Path:
    """`analysis` is the model that a workbook scores with."""
    path = request.path
    templates = request.templates
    if isinstance(templates, Templates):
        (_write_html if request.format == HTML else _write_markdown)(document, path, templates)
    elif request.format == WORD:
        from statselect.report import word

        word.write(document, path, templates)
    else:
        from statselect.report import workbook
        from statselect.report.calculator import calculator

        workbook.write(document, path, None if analysis is None else calculator(analysis))
    return path


def _write_html(document: Document, path: Path, templates: Templates) -> None:
    # As an image, each SVG is a document of its own, so its ids and styles cannot clash with another's.
    images = {}
    for chart in document.charts:
        svg, width, height = as_svg(chart)
        images[chart.number] = Image(
            Markup(f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"), width, height
        )
    write_bytes(path, templates.render("report", document=document, images=images).encode())


def _write_markdown(document: Document, path: Path, templates: Templates) -> None:
    """A figure is named by its content, so new ones never overwrite those that the old report shows."""
    folder = path.with_name(f"{path.stem}_files")
    files = {}
    images = {}
    for chart in document.charts:
        png = as_png(chart)
        name = f"{chart.kind}-{_digest(png)}.png"
        files[folder / name] = png
        images[chart.number] = Image(_link(f"{folder.name}/{name}"))
    text = templates.render("report", document=document, images=images)
    old = _our_figures(folder)
    try:
        if files:
            _make(folder)
        for figure in files.keys() - old:
            write_bytes(figure, files[figure])
        write_bytes(path, text.encode())
    except BaseException:
        _remove(folder, files.keys() - old)
        raise
    _remove(folder, old - files.keys())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:10]


def _link(path: str) -> Markup:
    target = quote(path, safe="/ ", errors="surrogateescape")
    return Markup(f"<{target}>" if " " in target else target)


def _our_figures(folder: Path) -> set[Path]:
    """Only a file whose name ends in the digest of its own bytes is one that we wrote and nobody has changed."""
    found = set()
    with suppress(OSError):
        for path in folder.iterdir():
            named = re.fullmatch(r"[a-z_]+-([0-9a-f]{10})\.png", path.name)
            if named and path.is_file() and named[1] == _digest(path.read_bytes()):
                found.add(path)
    return found


def _make(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise StatselectError(
            f"Cannot make the folder {folder} for the figures: {error.strerror}. Choose another name or place."
        ) from error


def _remove(folder: Path, figures: set[Path]) -> None:
    """Tidying is never worth failing for. The folder goes too if that empties it."""
    with suppress(OSError):
        for path in figures:
            path.unlink(missing_ok=True)
        if figures:
            folder.rmdir()
