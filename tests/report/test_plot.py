"""`plot`, and the summary in a notebook."""

import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import statselect as ss
from statselect.report.charts.canvas import Ruler

from support import small

KINDS = ["importance", "effects", "path", "criteria", "coefficient_path", "cv", "folds", "predictions", "stability"]
KINDS += ["effect", "residuals", "qq", "scale_location", "leverage"]


def check_labels(figure):
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-1)) for text in texts]
    for place, (name, box) in enumerate(boxes):
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max), f"{name} is cut"
        assert not [other for other, its in boxes[:place] if box.overlaps(its)], f"{name} is covered"


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("kind", KINDS)
def test_no_label_is_cut_or_covered(kind, hitters, awkward):
    check_labels(hitters.plot(kind))
    check_labels(awkward.plot(kind))


@pytest.mark.parametrize("kind", ["errors", "differences", "terms"])
def test_comparison_charts(kind, comparison):
    check_labels(comparison.plot(kind))


def test_an_effect_is_drawn_for_each_level_of_its_partner():
    frame = small(90).assign(g=["_u", "v", "w"] * 30)
    fit = ss.fit("y ~ a * g", frame)
    figure = fit.plot("effect", "a")
    check_labels(figure)
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["g:", "_u", "v", "w"]
    (curve,) = (line for line in figure.axes[0].lines if line.get_label() == " v")
    expected = fit.predict(pd.DataFrame({"a": curve.get_xdata(), "g": "v"}))
    assert list(curve.get_ydata()) == pytest.approx(list(expected))


@pytest.mark.parametrize(("days", "label"), [(300, "2020-"), (9000, "2030")])
def test_a_date_is_drawn_as_one(days, label):
    frame = small().assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(np.linspace(0, days, 80).round(), "D"))
    figure = ss.fit("y ~ a + day", frame, time=False).plot("effect", "day")
    check_labels(figure)
    assert any(text.get_text().startswith(label) for text in figure.axes[0].get_xticklabels())


@pytest.mark.parametrize(("kind", "variable", "message"), [("effect", "aa", "'a'"), ("qq", "a", "not of one variable")])
def test_a_wrong_variable_is_refused(kind, variable, message, simple):
    with pytest.raises(ss.StatselectError, match=message):
        simple.plot(kind, variable)


def test_settings_are_left_alone(simple):
    with matplotlib.rc_context({"font.size": 21, "svg.fonttype": "path"}):
        before = dict(dict.items(matplotlib.rcParams))
        figure = simple.plot("cv")
        assert dict(dict.items(matplotlib.rcParams)) == before
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    figure.savefig(io.BytesIO(), format="pdf")


@pytest.mark.parametrize(("kind", "message"), [("roc", "binomial"), ("loadings", "pcr"), ("q-q", "Did you mean 'qq'")])
def test_a_chart_that_does_not_exist_says_why(kind, message, simple):
    with pytest.raises(ss.StatselectError, match=message):
        simple.plot(kind)


def test_notebook_summary_neither_resamples_nor_draws():
    script = """
import sys, statselect as ss
fit = ss.select("Sale_Price ~ Gr_Liv_Area + Neighborhood + MS_SubClass", ss.load_ames(), method="forward")
assert "Gr_Liv_Area" in fit._repr_html_()
assert "halves" not in fit._analysis.kept and "_by_folds" not in str(fit._analysis.kept)
assert "matplotlib" not in sys.modules
fit.plot("path")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_comparison_summary(comparison):
    assert f"{comparison.best} has the least error" in comparison._repr_html_()


def test_a_short_logarithmic_axis_keeps_its_ticks_apart():
    assert Ruler("", 0.99, 1.16, log=True).tick_labels == ["1.00", "1.05", "1.10", "1.15"]


def test_levels_with_one_curve_share_a_label():
    figure = ss.fit('y ~ a * I(g == "v")', small(90).assign(g=["u", "v", "w"] * 30)).plot("effect", "a")
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["g:", "u, w", "v"]
