import pytest

from statselect.files.reading import read_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    return lambda content, name="data.csv", **options: read_table(save(content, name), **options)


@pytest.fixture
def values(read):
    """Read a file into lists by column, with None for a missing value."""

    def values(content, name="data.csv", **options):
        frame = read(content, name, **options)
        return frame.astype(object).where(frame.notna(), None).to_dict("list")

    return values


@pytest.fixture
def workbook(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    pytest.importorskip("python_calamine")

    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook
