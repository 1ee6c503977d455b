"""A chart as a figure, an SVG or a PNG. The user's matplotlib settings neither change nor show in it."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from statselect.report.charts.canvas import FONT_SIZE, GREY, INK, RULE
from statselect.report.document import Chart

_DPI = 170
_STYLE = {
    "font.family": ["DejaVu Sans"],
    "font.size": FONT_SIZE,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "statselect",
}
# No wider than DejaVu Sans, by which the margins are set, and closer to the page's own face.
_BROWSER_FONTS = "'Helvetica Neue',Arial,sans-serif"
# DejaVu Sans has no Chinese, Japanese or Korean. A browser finds its own; a PNG needs one named.
_WIDE_FONTS = ("Noto Sans CJK JP", "Droid Sans Fallback", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")
# matplotlib's settings are global, so threads take turns with them.
_SETTINGS = threading.RLock()


class ShownFigure(Figure):
    """A notebook shows this even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        output = io.BytesIO()
        self.savefig(output, format="png", dpi=130)
        return output.getvalue()


def drawn(chart: Chart) -> Figure:
    with _styled():
        figure = ShownFigure()
        chart.draw(figure)
        for axes in figure.axes:
            for text in [*axes.texts, axes.xaxis.label, axes.yaxis.label]:
                _cover_wide_scripts(text)
        return figure


def as_svg(chart: Chart) -> tuple[bytes, int, int]:
    """The file, and its width and height in CSS pixels."""
    with _styled():
        figure = drawn(chart)
        output = io.StringIO()
        figure.savefig(output, format="svg", dpi=_DPI, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    text = output.getvalue()
    text = re.sub(r"(<text [^>]*?)'DejaVu Sans'", rf"\1{_BROWSER_FONTS}", text[text.index("<svg") :])
    width, height = (96 * figure.get_size_inches()).round()
    return re.sub(r"\n\s*", "\n", text).encode(), int(width), int(height)


def as_png(chart: Chart) -> bytes:
    """Word needs a bitmap. A palette makes it a third of the size."""
    with _styled():
        figure = drawn(chart)
        figure.set_dpi(_DPI)
        pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    output = io.BytesIO()
    image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(output, "PNG", dpi=(_DPI, _DPI))
    return output.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    with _SETTINGS, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support")
        # The values are already valid, and validating them again for each chart would cost more than drawing it.
        dict.update(matplotlib.rcParams, _settings())
        yield


@cache
def _settings() -> dict[Any, Any]:
    defaults = {key: value for key, value in dict.items(matplotlib.rcParamsDefault) if not key.startswith("backend")}
    return defaults | dict(matplotlib.RcParams(_STYLE))


def _cover_wide_scripts(text: Text) -> None:
    if max(text.get_text(), default="") >= "\u2e80":
        installed = {font.name for font in font_manager.fontManager.ttflist}
        text.set_fontfamily(["DejaVu Sans", *(name for name in _WIDE_FONTS if name in installed)])
