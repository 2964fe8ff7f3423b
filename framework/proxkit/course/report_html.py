"""The report's page: one file, which fetches nothing and runs nothing."""

import base64
import io
import numbers
from collections.abc import Sequence
from html import escape
from typing import Any

import attrs
import numpy as np

from proxkit.course.experiments import Claim, Figure, Finding, Table
from proxkit.course.report_formulas import typeset
from proxkit.errors import PluginError

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]

FIGURE_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={_COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "grid.color": "#e8e8e8",
    "legend.fontsize": 9,
    "legend.edgecolor": "none",
    "lines.markersize": 4,
    "svg.hashsalt": "proxkit",
}

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.6 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h2 { margin-top: 2.5rem; padding-top: 1rem; border-top: 1px solid #ddd; }
a { color: #005a8c; }
figure { margin: 1.5rem 0; text-align: center; overflow-x: auto; }
figure img { max-width: 100%; }
figcaption, small { color: #555; font-size: .875rem; }
table { border-collapse: collapse; margin: .5rem auto; font-size: .9rem; text-align: left; }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #ddd; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.math { white-space: nowrap; }
.math svg { fill: currentColor; max-width: 95%; }
.claim { display: grid; grid-template-columns: 3.6rem minmax(0, 1fr); align-items: baseline;
         margin: .4rem 0; padding: .35rem .7rem; border-left: 4px solid; }
.claim small { grid-column: 2; }
.holds { border-color: #00795a; background: #f2faf6; }
.fails { border-color: #b3261e; background: #fdf1f0; }
.holds > b { color: #00795a; }
.fails > b { color: #b3261e; }
"""


@attrs.define
class Section:
    """What one experiment gave: its findings as HTML, and the error that ended it, if any."""

    title: str
    parts: list[str] = attrs.Factory(list)
    claims: list[Claim] = attrs.Factory(list)
    error: str = ""

    @property
    def failures(self) -> list[str]:
        failed = [f"{c.statement} ({c.evidence})" for c in self.claims if not c.holds]
        return [f"{self.title}: {line}" for line in (*failed, self.error) if line]


def rendered(finding: Finding) -> str:
    """One finding as HTML."""
    match finding:
        case str():
            return f"<p>{typeset(finding)}</p>"
        case Claim():
            return _banner(finding.holds, typeset(finding.statement), finding.evidence)
        case Table():
            return _table(finding)
        case Figure():
            return _figure(finding)
    wanted = "text, a Claim, a Table or a figure from `panels`"
    raise PluginError(f"An experiment must yield {wanted}, not a {type(finding).__name__}.")


def page(name: str, summary: str, facts: str, sections: Sequence[Section]) -> str:
    """The whole document."""
    claims = [claim for section in sections for claim in section.claims]
    stopped = sum(bool(section.error) for section in sections)
    verdict = _tally(claims) + (
        f"; {stopped} of the experiments stopped early." if stopped else "."
    )
    contents, bodies = [], []
    for number, section in enumerate(sections, 1):
        title, tally = typeset(section.title), _tally(section.claims)
        tally += ", then it stopped" * bool(section.error)
        contents.append(f'<li><a href="#part{number}">{title}</a> <small>{tally}</small></li>')
        bodies += [f'<h2 id="part{number}">{number}. {title}</h2>', *section.parts]
        if section.error:
            bodies.append(_banner(False, "The experiment stopped here.", section.error))
    lines = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(name)}</title><style>{_STYLE}</style></head><body>",
        f"<h1>{escape(name)}</h1><p>{typeset(summary)}</p>",
        _banner(not any(section.failures for section in sections), verdict, facts),
        f"<ol>{''.join(contents)}</ol>",
        *bodies,
        "</body></html>\n",
    ]
    return "\n".join(lines)


def _tally(claims: Sequence[Claim]) -> str:
    return f"{sum(claim.holds for claim in claims)} of {len(claims)} claims hold"


def _banner(holds: bool, markup: str, evidence: str) -> str:
    word = "holds" if holds else "fails"
    inside = f"<b>{word}</b><span>{markup}</span><small>{escape(evidence)}</small>"
    return f'<div class="claim {word}">{inside}</div>'


def _table(table: Table) -> str:
    numeric = [_is_number(cell) for cell in table.rows[0]] if len(table.rows) else []
    head = (
        f"<th{_aligned(any(numeric[i : i + 1]))}>{typeset(column)}</th>"
        for i, column in enumerate(table.columns)
    )
    rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in table.rows)
    grid = f"<table><thead><tr>{''.join(head)}</tr></thead><tbody>{rows}</tbody></table>"
    return f"<figure>{grid}<figcaption>{typeset(table.caption)}</figcaption></figure>"


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _aligned(right: bool) -> str:
    return ' class="number"' * right


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        text = "yes" if value else "no"
    elif isinstance(value, numbers.Integral):
        text = f"{value:,}"
    else:
        text = f"{value:.4g}" if _is_number(value) else str(value)
    return f"<td{_aligned(_is_number(value))}>{escape(text)}</td>"


def _figure(figure: Figure) -> str:
    drawing = io.BytesIO()
    figure.canvas.savefig(drawing, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
    image = f'<img alt="{escape(figure.caption)}" src="{source}">'
    return f"<figure>{image}<figcaption>{typeset(figure.caption)}</figcaption></figure>"
