"""What a report was asked to be, checked before anything is computed."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from statselect.errors import StatselectError, require_one_of
from statselect.files.atomic import FilePath, checked_path, require_writable
from statselect.report.templating import HTML, MARKDOWN, Templates

SECTIONS = {
    "answer": "Answer",
    "effects": "Effects",
    "coefficients": "Coefficients",
    "path": "Selection path",
    "validation": "Validation",
    "stability": "Stability",
    "residuals": "Checks and residuals",
    "data": "Data",
    "methods": "Methods",
}
WORD = "docx"
WORKBOOK = "xlsx"
_FORMATS = {".html": HTML, ".htm": HTML, ".md": MARKDOWN, ".markdown": MARKDOWN, ".docx": WORD, ".xlsx": WORKBOOK}


@dataclass(frozen=True)
class Request:
    path: Path
    format: str
    sections: tuple[str, ...]
    # Jinja's for a page, and a house style for Word.
    templates: Templates | Path | None

    @classmethod
    def checked(cls, path: FilePath, sections: Iterable[str] | None, templates: FilePath | None) -> "Request":
        target = checked_path("The report's path", path)
        if target.suffix.lower() not in _FORMATS:
            raise StatselectError(
                f"A report's name must end in .html, .md, .docx or .xlsx; got {target.name!r}. "
                "For a PDF, print the HTML."
            )
        require_writable(path)
        folder = None if templates is None else checked_path("templates", templates)
        format_ = _FORMATS[target.suffix.lower()]
        return cls(target, format_, _sections(sections), _templates(format_, folder))


def _templates(format_: str, folder: Path | None) -> Templates | Path | None:
    """This also finds out whether the format's library is installed."""
    if format_ == WORD:
        from statselect.report.word import house_style

        return house_style(folder)
    if format_ == WORKBOOK:
        import_module("statselect.report.workbook")
        if folder is not None:
            raise StatselectError("A workbook has no templates. Leave out templates, or write .html, .md or .docx.")
        return None
    return Templates(format_, folder)


def _sections(asked: Iterable[str] | None) -> tuple[str, ...]:
    if asked is None:
        return tuple(SECTIONS)
    names = [asked] if isinstance(asked, str) or not isinstance(asked, Iterable) else list(asked)
    if not names:
        raise StatselectError(f"sections is empty. List some of {', '.join(SECTIONS)}, or leave it out for all.")
    for name in names:
        require_one_of("Each of sections", name, SECTIONS)
    return tuple(name for name in SECTIONS if name in names)
