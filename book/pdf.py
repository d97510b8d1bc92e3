"""Print each edition of the built site as one PDF: `python -m book.pdf [SITE]`."""

import sys
from importlib.metadata import version
from io import BytesIO
from pathlib import Path

import pikepdf
from bs4 import BeautifulSoup, Tag
from noto_cjk_sans_otc import FONT_PATH
from playwright.sync_api import Browser

from book.browser import launch_chromium
from book.editions import EDITIONS, ROOT, Edition, list_pages
from book.templating import render_template

SCREEN_ONLY_SELECTOR = "script, .headerlink, .toctree-wrapper, details.hide"
LINK_PLACEHOLDER = "<!-- make pdf puts its link here -->"
MODULE_PATH = ROOT / "code" / "meanfield_mrf.py"
PRINTED_PAGES = [page for page in list_pages() if page not in ("lab", "api")]

type Heading = tuple[str, str, str]  # tag name, id, title


def _read_article(directory: Path, page: str, edition: Edition) -> Tag:
    """Return a page's content, with ids and links that are unique in the book."""
    html = (directory / f"{page}.html").read_text(encoding="utf-8")
    article = BeautifulSoup(html, "html.parser").select("article.bd-article")[0]
    for element in article.select(SCREEN_ONLY_SELECTOR):
        element.decompose()
    if page == "code":
        listing = article.select("div.highlight")[-1]
        listing.name, listing.attrs = "p", {}
        listing.string = edition.strings["attachment"].format(MODULE_PATH.name)
    # A section can start with an empty fragment on the page before its heading.
    for heading in article.select("section > :is(h1, h2, h3)"):
        heading["id"] = heading.find_parents("section")[0].attrs.pop("id")
    for details in article.select("details"):
        details["open"] = ""
    for element in article.select("[id]"):
        element["id"] = f"{page}--{element['id']}"
    article["id"] = f"{page}--"
    for link in article.select("a[href]"):
        file, _, anchor = str(link["href"]).partition("#")
        target = file.removesuffix(".html") or page
        if target in PRINTED_PAGES:
            link["href"] = f"#{target}--{anchor}"
        elif not file.startswith(("http://", "https://")):
            link.unwrap()
    return article


def _list_headings(articles: list[Tag]) -> list[Heading]:
    """Return the heading of each chapter and section, and that of the preface."""
    return [
        (heading.name, str(heading["id"]), heading.get_text())
        for index, article in enumerate(articles)
        for heading in article.select("section > :is(h1, h2)" if index else "h1")
    ]


def _find_page_numbers(pdf: pikepdf.Pdf, headings: list[Heading]) -> dict[str, int]:
    numbers = {page.obj.objgen: number for number, page in enumerate(pdf.pages, 1)}
    return {
        target: numbers[pdf.Root.Dests[f"/{target}"][0].objgen]
        for _, target, _ in headings
    }


def _add_outline(pdf: pikepdf.Pdf, headings: list[Heading]) -> None:
    """Add the bookmarks. Chromium's own repeat the title of a heading atop a page."""
    with pdf.open_outline() as outline:
        for level, target, title in headings:
            siblings = outline.root if level == "h1" else outline.root[-1].children
            siblings.append(pikepdf.OutlineItem(title, pikepdf.Name(f"/{target}")))


def print_edition(browser: Browser, directory: Path, edition: Edition) -> Path:
    articles = [_read_article(directory, page, edition) for page in PRINTED_PAGES]
    headings = _list_headings(articles)
    draft, target = (
        directory / "print.html",
        directory / f"meanfield-mrf-{edition.code}.pdf",
    )

    def render_pdf(page_numbers: dict[str, int]) -> pikepdf.Pdf:
        html = render_template(
            "print.html",
            edition=edition,
            articles=articles,
            contents=headings,
            version=version("meanfield-mrf"),
            page_numbers=page_numbers,
            font=Path(FONT_PATH).as_uri(),
        )
        draft.write_text(html, encoding="utf-8")
        with browser.new_page() as tab:
            tab.goto(draft.as_uri())
            tab.evaluate("MathJax.startup.promise.then(() => document.fonts.ready)")
            return pikepdf.open(
                BytesIO(tab.pdf(prefer_css_page_size=True, tagged=True))
            )

    # Chromium cannot number a table of contents, so a first print finds the pages.
    pdf = render_pdf(_find_page_numbers(render_pdf({}), headings))
    _add_outline(pdf, headings)
    pdf.attachments[MODULE_PATH.name] = MODULE_PATH.read_bytes()
    pdf.save(target, object_stream_mode=pikepdf.ObjectStreamMode.generate)
    draft.unlink()

    link = f'<a class="pdf" href="{target.name}">{edition.strings["pdf"]}</a>'
    for page in directory.glob("*.html"):
        html = page.read_text(encoding="utf-8")
        page.write_text(html.replace(LINK_PLACEHOLDER, link), encoding="utf-8")
    return target


if __name__ == "__main__":
    site = Path(sys.argv[1]).resolve() if sys.argv[1:] else ROOT / "_build" / "html"
    with launch_chromium() as browser:
        for code, edition in EDITIONS.items():
            print(f"Wrote {print_edition(browser, site / code, edition)}")
