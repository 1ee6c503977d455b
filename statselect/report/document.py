"""A report before it has a format. Every string is plain text, and `template` names the partial that lays it out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, ClassVar, Literal

from statselect.errors import StatselectError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    template: ClassVar[str] = "heading"
    text: str


@dataclass(frozen=True)
class Paragraph:
    template: ClassVar[str] = "paragraph"
    text: str
    # A "gap" stands where something could not be computed, and says why.
    role: Literal["body", "lead", "note", "gap"] = "body"


@dataclass(frozen=True)
class Points:
    template: ClassVar[str] = "points"
    items: Sequence[str]
    title: str = ""
    role: Literal["body", "warning"] = "body"


@dataclass(frozen=True)
class Code:
    template: ClassVar[str] = "code"
    lines: Sequence[str]
    language: str = "text"


@dataclass(frozen=True)
class KeyFigures:
    """Pairs of a value and what it is."""

    template: ClassVar[str] = "key_figures"
    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Column:
    title: str
    numeric: bool = True


@dataclass(frozen=True)
class Cell:
    text: str
    # Only long text may wrap.
    kind: Literal["number", "short", "long"]
    # The room to leave on its right, in digits, so that the decimal points of its column line up.
    padding: float = 0
    # The number that the text rounds, for formats that hold numbers. A percentage's is the share: 0.12 for 12%.
    value: float | None = None


# A "level" is indented beneath its "term". A row "under" another holds that one's standard errors.
Role = Literal["plain", "chosen", "term", "level", "under"]


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    role: Role


@dataclass(frozen=True)
class Table:
    template: ClassVar[str] = "table"
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    note: str = ""
    number: int = 0


@dataclass(frozen=True)
class Chart:
    """`alt` gives the chart's finding to a reader who cannot see it. `draw` fills and sizes an empty figure."""

    title: str
    caption: str
    alt: str
    draw: Callable[["Figure"], None]
    kind: str = ""
    # Its name within the page: its kind, with a number if an earlier chart has that kind.
    anchor: str = ""
    number: int = 0


@dataclass(frozen=True)
class Charts:
    """Charts that stand side by side where there is room."""

    template: ClassVar[str] = "charts"
    items: Sequence[Chart]


@dataclass(frozen=True)
class Folded:
    """Reference matter, closed on a screen until its title is clicked. Print and the other formats show it all."""

    template: ClassVar[str] = "folded"
    title: str
    blocks: Sequence["Block"]


Block = Heading | Paragraph | Points | Code | KeyFigures | Table | Charts | Folded


def unfolded(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from unfolded(block.blocks) if isinstance(block, Folded) else [block]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]

    @classmethod
    def of(cls, title: str, subtitle: str, sections: Iterable[Section]) -> "Document":
        """Number the tables and charts, and leave out the sections that have nothing to say."""
        tables = count(1)
        charts = count(1)
        kinds = Counter[str]()

        def placed(chart: Chart) -> Chart:
            kinds[chart.kind] += 1
            anchor = chart.kind if kinds[chart.kind] == 1 else f"{chart.kind}-{kinds[chart.kind]}"
            return replace(chart, anchor=anchor, number=next(charts))

        def numbered(block: Block) -> Block:
            if isinstance(block, Folded):
                return replace(block, blocks=list(map(numbered, block.blocks)))
            if isinstance(block, Charts):
                return Charts(list(map(placed, block.items)))
            return replace(block, number=next(tables)) if isinstance(block, Table) else block

        filled = [replace(each, blocks=list(map(numbered, each.blocks))) for each in sections if each.blocks]
        return cls(title, subtitle, filled)

    @property
    def charts(self) -> list[Chart]:
        blocks = (block for section in self.sections for block in unfolded(section.blocks))
        return [chart for block in blocks if isinstance(block, Charts) for chart in block.items]


class NotApplicable(StatselectError):
    """A report leaves this out in silence; `plot` tells the user why."""


def attempt(what: str, blocks: Iterable[Block]) -> list[Block]:
    """Run a generator of blocks. If the data cannot support them, one paragraph says why."""
    try:
        return list(blocks)
    except NotApplicable:
        return []
    except StatselectError as error:
        return [gap(what, error)]


def gap(what: str, error: StatselectError) -> Paragraph:
    return Paragraph(f"{what} could not be computed. {error}", "gap")
