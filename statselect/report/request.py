"""What a report was asked to be, checked before anything is computed."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from statselect.errors import StatselectError, require_one_of
from statselect.files.atomic import FilePath
from statselect.report.templating import HTML, MARKDOWN, Templates

SECTIONS = {
    "answer": "Answer",
    "coefficients": "Coefficients",
    "path": "Selection path",
    "validation": "Cross-validation",
    "stability": "Stability",
    "residuals": "Residuals",
    "data": "Data",
    "methods": "Methods",
}
_FORMATS = {".html": HTML, ".htm": HTML, ".md": MARKDOWN, ".markdown": MARKDOWN}


@dataclass(frozen=True)
class Request:
    path: Path
    sections: tuple[str, ...]
    templates: Templates

    @classmethod
    def checked(cls, path: FilePath, sections: Iterable[str] | None, templates: FilePath | None) -> "Request":
        target = _path("The report's path", path)
        if target.suffix.lower() not in _FORMATS:
            raise StatselectError(
                f"A report's name must end in .html or .md; got {target.name!r}. "
                "For a PDF, print the HTML; for Word, convert the Markdown with pandoc."
            )
        if not os.path.isdir(target.parent):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
            raise StatselectError(f"Cannot write {path}: there is no folder {target.parent}. Choose another place.")
        if os.path.isdir(target):  # noqa: PTH112
            raise StatselectError(f"Cannot write {path}: it is a folder. Choose another name.")
        folder = None if templates is None else _path("templates", templates)
        return cls(target, _sections(sections), Templates(_FORMATS[target.suffix.lower()], folder))


def _path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise StatselectError(f"{name} must be text or a Path; got a {type(value).__name__}.")
    return Path(value).expanduser()


def _sections(asked: Iterable[str] | None) -> tuple[str, ...]:
    if asked is None:
        return tuple(SECTIONS)
    names = [asked] if isinstance(asked, str) or not isinstance(asked, Iterable) else list(asked)
    if not names:
        raise StatselectError(f"sections is empty. List some of {', '.join(SECTIONS)}, or leave it out for all.")
    for name in names:
        require_one_of("Each of sections", name, SECTIONS)
    return tuple(name for name in SECTIONS if name in names)
