import re
import shutil
import unicodedata

import pytest

from book.editions import EDITIONS

PAGES = ["index", "03-mean-field", "code", "references"]


def normalize_text(text):
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


def test_the_pdf_has_true_contents_and_bookmarks(browser, site, tmp_path, monkeypatch):
    pypdf = pytest.importorskip("pypdf", reason="needs requirements-dev.txt: make dev")
    from book.pdf import MODULE_PATH, print_edition

    monkeypatch.setattr("book.pdf.PRINTED_PAGES", PAGES)
    directory = shutil.copytree(site / "es", tmp_path / "es")
    path = print_edition(browser, directory, EDITIONS["es"])
    pdf = pypdf.PdfReader(path)
    texts = [normalize_text(page.extract_text()) for page in pdf.pages]

    entries = [entry if isinstance(entry, list) else [entry] for entry in pdf.outline]
    page_indices = {
        normalize_text(bookmark.title): pdf.get_destination_page_number(bookmark)
        for bookmarks in entries
        for bookmark in bookmarks
    }
    assert "3.MáquinasdeBoltzmanndecampomedio" in page_indices
    contents = "".join(texts[1 : min(page_indices.values())])
    for title, index in page_indices.items():
        assert title in texts[index]
        assert f"{title}{index + 1}" in contents

    index = page_indices["3.7.Lamáquinaenmarcha"]
    section_text = texts[index] + texts[index + 1]
    assert "record=True" in section_text
    assert "Reproducir" not in section_text
    assert "\\(" not in section_text
    assert pdf.attachments[MODULE_PATH.name] == [MODULE_PATH.read_bytes()]
    assert path.name in (directory / "index.html").read_text(encoding="utf-8")


def test_the_photograph_keeps_its_licence_link(site):
    pytest.importorskip("noto_cjk_sans_otc", reason="needs make dev")
    from book.pdf import _read_article

    article = _read_article(site / "es", "09-general-models", EDITIONS["es"])
    assert article.select('figcaption a[href^="https://creativecommons.org/"]')
