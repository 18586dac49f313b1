"""Reads write-ups, scripts and notebooks for collection. Nothing is executed, and nothing is fetched."""

import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt
from markdownify import MarkdownConverter

from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.files import read_text

MARKDOWN, HTML, TEXT = (".md", ".markdown"), (".html", ".htm"), (".txt", ".text", ".rst")
SCRIPTS = (".py", ".r", ".jl", ".ipynb")
SUFFIXES = MARKDOWN + HTML + TEXT + SCRIPTS
MOST_CHARACTERS = 500_000
TITLE_CHARACTERS = 100

_CLUTTER = (
    "script, style, noscript, template, nav, aside, footer, button, select, svg, iframe, img, body > header, "
    "[hidden], [aria-hidden=true], [role=navigation], [role=banner], [role=contentinfo], .headerlink, .anchor-link, "
    # A notebook that was saved as a page shows its outputs, which hold rows.
    ".jp-OutputArea, .output_wrapper, .output_area, .cell-output, table.dataframe"
)
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*\n", re.S)
_UNSEEN = re.compile("\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\ufeff]")
_DATA_URL = re.compile(r"data:[\w/+.-]+;base64,[\w+/=]+")


@dataclass(frozen=True)
class Document:
    title: str
    text: str
    """The text is a write-up as Markdown, or a script."""
    is_script: bool = False
    source: str = ""
    """This gives the address and the author, where the file states them."""


def read_plain(path: Path) -> str:
    return re.sub(r"\r+\n|\r", "\n", read_text(path)[0])


def files_in(folder: Path) -> Iterator[Path]:
    """Yields the files in order of name, leaving out what is hidden and what tools have installed."""
    try:
        paths = [] if (folder / "pyvenv.cfg").exists() else sorted(folder.iterdir())
    except OSError:
        # Whoever reads it next says why, and the rest goes on.
        yield folder
        return
    for path in paths:
        if path.name.startswith(".") or path.name in ("__pycache__", "node_modules"):
            continue
        yield from files_in(path) if path.is_dir() and not path.is_symlink() else [path]


def read_document(path: Path) -> Document:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise InputError(f"Cannot read the folder {path}. Check its permissions.")
    if suffix not in SUFFIXES:
        raise InputError(f"{path} is not a write-up, a script or a notebook. Give one of {', '.join(SUFFIXES)}.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file.")
    raw, name = read_plain(path), re.sub(r"[_-]+", " ", path.stem)
    try:
        if suffix in SCRIPTS:
            document = _notebook(path, raw) if suffix == ".ipynb" else Document("", raw, is_script=True)
        else:
            document = _markdown(raw) if suffix in MARKDOWN else _page(raw) if suffix in HTML else _text(raw)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to read. Save its text alone.") from None
    text = document.text if document.is_script else _tidy(document.text)
    if not re.search(r"\w", text):
        raise InputError(f"{path} has no {'code' if document.is_script else 'text'} in it.")
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{path} has {len(text):,} characters, and a case takes {MOST_CHARACTERS:,}. Split it.")
    return Document(as_line(document.title) or as_line(name), text, document.is_script, document.source)


def as_line(text: str, most: int = TITLE_CHARACTERS) -> str:
    """Makes one clean line of a text. A file's name, for one, can hold bytes that are not text."""
    return " ".join(_UNSEEN.sub("", text.encode(errors="replace").decode()).split())[:most]


def _text(raw: str) -> Document:
    first, _, rest = raw.strip().partition("\n")
    stands_alone = re.match(r"[ \t]*\n|[=-]{3,}", rest) and len(first) <= TITLE_CHARACTERS
    return Document(first.strip("#= ") if stands_alone else "", raw)


def _markdown(raw: str) -> Document:
    stated: Any = None
    if front := _FRONT_MATTER.match(raw):
        try:
            stated = yaml.load(front[1], yaml.BaseLoader)
        except yaml.YAMLError:
            # It is the write-up's own text, between two rules.
            stated = None
    body = raw[front.end() :] if front and isinstance(stated, dict) else raw
    facts = {key: value for key, value in stated.items() if isinstance(value, str)} if isinstance(stated, dict) else {}
    # Rendering it lets one cleaner serve both, and deals with the HTML that Markdown may hold.
    soup = _soup(MarkdownIt("commonmark").enable("table").render(body))
    source = _joined(facts.get("source") or facts.get("url"), facts.get("author"))
    return Document(facts.get("title") or _heading(soup), _as_markdown(soup), source=source)


def _page(raw: str) -> Document:
    soup = _soup(raw)

    def stated(selector: str, attribute: str) -> str:
        return str(tag.get(attribute) or "") if (tag := soup.select_one(selector)) else ""

    address = stated("link[rel=canonical]", "href") or stated('meta[property="og:url"]', "content")
    source = _joined(address, stated("meta[name=author]", "content"))
    title = soup.title.extract().get_text() if soup.title else ""
    articles = soup.select("article")
    # On a forum each post is an article, and a blog's teasers may be.
    is_whole = len(articles) == 1 and len(articles[0].get_text().strip()) > len(soup.get_text().strip()) / 4
    main = articles[0] if is_whole else soup.select_one("main, [role=main]") or soup
    return Document(_heading(main) or title, _as_markdown(main), source=source)


def _soup(html: str) -> BeautifulSoup:
    # It warns when a short text looks like a file's name, and when a page is XHTML.
    with warnings.catch_warnings(action="ignore"):
        soup = BeautifulSoup(html, "html.parser")
    for tag in soup.select(_CLUTTER):
        tag.extract()
    return soup


def _heading(tag: Tag) -> str:
    return heading.get_text() if (heading := tag.select_one("h1")) else ""


def _as_markdown(tag: Tag) -> str:
    converter = MarkdownConverter(
        strip=["a"], heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False
    )
    return str(converter.convert_soup(tag))


def _notebook(path: Path, raw: str) -> Document:
    """Turns a notebook into a script whose comments are the Markdown cells. Outputs and attachments are never read."""
    try:
        book = json.loads(raw)
        cells = book["cells"] if "cells" in book else [cell for sheet in book["worksheets"] for cell in sheet["cells"]]
        sources = [(cell["cell_type"], "".join(cell.get("source") or cell.get("input") or "")) for cell in cells]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(f"{path} is not a Jupyter notebook. Open it in Jupyter and save it again.") from None
    title, parts = "", []
    for sort, source in sources:
        text = re.sub(r"\r\n?", "\n", _DATA_URL.sub("", source.encode(errors="replace").decode())).strip("\n")
        if sort == "markdown":
            title = title or next(iter(re.findall(r"^# +(.+)", text, re.M)), "")
        if sort == "markdown" or (sort == "code" and re.match(r"%%(?!time|capture)", text)):
            parts.append(re.sub(r"^", "# ", text, flags=re.M))
        elif sort == "code":
            # Magics and shell lines are not Python.
            text = re.sub(r"^([ \t]+)([%!][A-Za-z].*)", r"\1pass  # \2", text, flags=re.M)
            parts.append(re.sub(r"^(?=%%?[A-Za-z]|![^=])", "# ", text, flags=re.M))
    return Document(title, "\n\n".join(filter(str.strip, parts)) + "\n", is_script=True)


def _joined(address: str | None, author: str | None) -> str:
    return as_line(", by ".join(filter(None, [address, author])), 300)


def _tidy(text: str) -> str:
    text = _UNSEEN.sub("", _DATA_URL.sub("", text)).replace("\xa0", " ")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.split("\n"))).strip()
