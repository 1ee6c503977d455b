"""What `report` is asked for: a place, sections and templates."""

import re
import subprocess
import sys

import pytest

import statselect as ss
from statselect.report import check_request, writing

from support import small

FEW = ["effects"]


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_another_process_with_other_settings_writes_the_same_bytes(tmp_path):
    frame, sections = small(400), ["answer", "validation", "methods"]
    frame.to_pickle(tmp_path / "frame.pickle")
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
    for name in ("r.html", "r.md"):
        ss.fit("y ~ .", frame).report(tmp_path / "here" / name, sections=sections)
    script = f"""
import matplotlib, pandas, statselect
matplotlib.rcParams.update({{"font.size": 30, "savefig.bbox": "tight", "text.usetex": True, "axes.facecolor": "red"}})
for name in ("r.html", "r.md"):
    statselect.fit("y ~ .", pandas.read_pickle("../frame.pickle"), n_jobs=1).report(name, sections={sections})
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path / "there", check=True)
    assert files(tmp_path / "here") == files(tmp_path / "there")


@pytest.mark.parametrize(
    ("sections", "halves"), [(["path", "data", "methods"], 0), (["answer"], 0), (["coefficients"], 50)]
)
def test_sections_left_out_are_not_computed(sections, halves, page_of):
    fit = ss.select("y ~ a + b + c", small(), method="forward")
    assert [name for name in page_of(fit, sections=sections[::-1]).sections if name] == sections
    assert len(fit._analysis.kept.get("halves", [])) == halves
    validated = any("_by_folds" in str(key) for key in fit._analysis.kept)
    assert validated == (sections == ["answer"])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("r.pdf", {}, "must end in .html, .md, .docx or .xlsx"),
        ("absent/r.html", {}, "no folder"),
        ("r.html", {"sections": ["residual"]}, "Did you mean 'residuals'"),
        ("r.html", {"sections": []}, "sections is empty"),
        ("r.html", {"sections": 3}, "must be one of"),
        ("r.html", {"templates": "no such folder"}, "must be a folder"),
    ],
)
def test_bad_requests(name, options, message, tmp_path):
    with pytest.raises(ss.StatselectError, match=message):
        check_request(tmp_path / name, **options)


@pytest.mark.parametrize(("suffix", "escaped"), [("html", "&lt;A|B&gt;"), ("md", r"\<A\|B\>")])
def test_templates_extend_ours_and_escape(suffix, escaped, simple, tmp_path):
    (tmp_path / suffix).mkdir()
    (tmp_path / suffix / f"heading.{suffix}.j2").write_text("OURS {{ block.text }}\n")
    (tmp_path / f"report.{suffix}.j2").write_text(
        f'{{% extends "statselect/report.{suffix}.j2" %}}'
        "{% block footer %}Acme {{ document.title }} {{ super() }}{% endblock %}"
    )
    path = simple.report(tmp_path / f"r.{suffix}", title="<A|B>", sections=["data"], templates=tmp_path)
    text = path.read_text(encoding="utf-8")
    assert all(part in text for part in (f"Acme {escaped}", "OURS Collinearity", "Rows used", "Made with statselect"))


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("report.html", "", "replaces no template"),
        ("report.html.j2", "\n{% if %}", "line 2"),
        ("report.html.j2", "{{ documnet.title }}", "documnet"),
        ("report.html.j2", '{% extends "report.html.j2" %}', "statselect/report.html.j2"),
    ],
)
def test_broken_templates_are_explained(name, source, message, simple, tmp_path):
    (tmp_path / name).write_text(source)
    with pytest.raises(ss.StatselectError, match=message):
        simple.report(tmp_path / "r.html", sections=["data"], templates=tmp_path)
    assert not (tmp_path / "r.html").exists()


def test_a_new_report_removes_only_its_own_old_figures(tmp_path):
    ss.fit("y ~ a + c", small()).report(tmp_path / "r.md", sections=FEW)
    theirs = [tmp_path / "r_files" / name for name in ("logo.png", "effects-0123456789.png")]
    for path in theirs:
        path.write_text("mine")
    text = ss.fit("y ~ b + c", small()).report(tmp_path / "r.md", sections=FEW).read_text(encoding="utf-8")
    linked = [tmp_path / link for link in re.findall(r"\]\((r_files/.+?)\)", text)]
    assert len(linked) == 3 and set((tmp_path / "r_files").iterdir()) == {*linked, *theirs}


@pytest.mark.parametrize("failing", [1, 3])
def test_a_failed_write_leaves_the_old_report_and_figures(failing, tmp_path, monkeypatch):
    ss.fit("y ~ a + c", small()).report(tmp_path / "r.md", sections=FEW)
    before, write, done = files(tmp_path), writing.write_bytes, []

    def fill_the_disk(path, content):
        if len(done) == failing:
            raise ss.StatselectError("The disk is full.")
        done.append(write(path, content))

    monkeypatch.setattr(writing, "write_bytes", fill_the_disk)
    with pytest.raises(ss.StatselectError, match="disk is full"):
        ss.fit("y ~ b + c", small()).report(tmp_path / "r.md", sections=FEW)
    assert files(tmp_path) == before
