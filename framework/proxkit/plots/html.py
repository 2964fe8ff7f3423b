"""Tables for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape

_CELL = "text-align:left;padding:0.2em 0.6em"


def html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table whose first column heads its rows. Every text is escaped, and none is typeset."""

    def cells(tag: str, texts: Sequence[str]) -> str:
        return "".join(f'<{tag} style="{_CELL}">{escape(text)}</{tag}>' for text in texts)

    head = f"<thead><tr>{cells('th', header)}</tr></thead>" if header else ""
    body = "".join(f"<tr>{cells('th', row[:1])}{cells('td', row[1:])}</tr>" for row in rows)
    title = f'<caption style="caption-side:top;text-align:left">{escape(caption)}</caption>'
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}{title}{head}<tbody>{body}</tbody></table>"
