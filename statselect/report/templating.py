"""Jinja, set up so that whatever a template prints stays text, in either format."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from statselect.errors import StatselectError, listing
from statselect.report.words import visible

HTML = "html"
MARKDOWN = "md"
# A wheel has the templates inside the package, and a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parents[1]
_OURS = (_PACKAGE / "templates", _PACKAGE.parent / "templates")
# What GitHub or pandoc would read as markup. An underscore inside a word is safe in both.
_MARKUP = re.compile(r"""[\\`*\[\]<>|$&~^#@{}]|(?<![^\W_])_|_(?![^\W_])|(?<=-)-|(?<=\.)\.(?=\.)|:(?=//)""")
_OPENS_A_BLOCK = re.compile(r"^([-+=:%(](?= |\w+\) |$))|^(\d+|[a-zA-Z]|[ivxlcdm]+|[IVXLCDM]+)([.)])(?= |$)")


class Templates:
    """Ours, under any that the user's folder replaces. The prefix `statselect/` always reaches ours."""

    def __init__(self, format_: str, folder: Path | None = None) -> None:
        self.format = format_
        self.folder = folder
        ours = jinja2.FileSystemLoader(_OURS)
        loaders: list[jinja2.BaseLoader] = [jinja2.PrefixLoader({"statselect": ours})]
        loaders += [ours] if folder is None else [jinja2.FileSystemLoader(folder), ours]
        self.environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader(loaders),
            autoescape=True,
            finalize=_as_html if format_ == HTML else _as_markdown,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            auto_reload=False,
        )
        self.environment.filters["fenced"] = _fenced
        if folder is not None:
            self._check(folder, ours.list_templates())

    def render(self, page: str, **context: Any) -> str:
        with self._explained():
            return self.environment.get_template(f"{page}.{self.format}.j2").render(context)

    def _check(self, folder: Path, known: list[str]) -> None:
        if not folder.is_dir():
            raise StatselectError(f"templates must be a folder, and {folder} is not one.")
        if not (replaced := [name for name in known if (folder / name).is_file()]):
            pages = listing((name for name in known if name.startswith("report.")), 4)
            raise StatselectError(f"{folder} replaces no template. Add one with a name of ours, such as {pages}.")
        with self._explained():
            for name in replaced:
                self.environment.get_template(name)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # A template is a program, so the user's can raise anything. A failure in ours alone is a bug.
            if self.folder is None:
                raise
            raise StatselectError(f"A template in {self.folder} failed: {_reason(error)}") from error


def _reason(error: Exception) -> str:
    if isinstance(error, jinja2.TemplateSyntaxError):
        return f"{error.name}, line {error.lineno}: {error.message}"
    if isinstance(error, jinja2.TemplateNotFound):
        return f"there is no template {error.name!r}."
    if isinstance(error, RecursionError):
        return 'it extends or includes itself. Name ours with a prefix: {% extends "statselect/report.html.j2" %}.'
    return f"{error}. Correct it, or leave out templates."


def _as_html(value: object) -> object:
    return value if isinstance(value, Markup) else visible(value)


def _as_markdown(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    text = _MARKUP.sub(r"\\\g<0>", visible(value).strip())
    return Markup(_OPENS_A_BLOCK.sub(lambda found: f"{found[2] or ''}\\{found[1] or found[3]}", text))


def _fenced(lines: list[str], language: str) -> Markup:
    """A Markdown code block, whose fence is longer than any run of backticks inside it."""
    text = "\n".join(map(visible, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markup(f"{fence}{language}\n{text}\n{fence}")
