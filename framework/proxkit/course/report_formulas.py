"""Text as HTML, with $LaTeX$ drawn as outlines so that a page needs no script and no font."""

import functools
import html
import re

# As in Pandoc, a formula's dollars touch it, so that "$5 or $6" is left alone.
_MARKUP = re.compile(r"\$(?!\s)([^$]+?)(?<!\s)\$(?!\d)([.,;:]?)|`([^`]+)`")
# Outlines are drawn at this size, and an em of the page is a little less: STIX letters are small.
_SIZE, _EM = 100, 88


def typeset(text: str) -> str:
    """The text escaped, with `code` and $formulas$ marked up."""
    parts, done = [], 0
    for match in _MARKUP.finditer(text):
        formula, stop, code = match.groups()
        marked = _code(code) if code else f'<span class="math">{_drawn(formula)}{stop}</span>'
        parts += [html.escape(text[done : match.start()]), marked]
        done = match.end()
    return "".join(parts) + html.escape(text[done:])


def _code(text: str) -> str:
    return f"<code>{html.escape(text)}</code>"


@functools.lru_cache(maxsize=1024)
def _drawn(formula: str) -> str:
    """Inline SVG on the text's baseline; or the source, if matplotlib's mathtext cannot read it."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.path import Path
    from matplotlib.textpath import TextPath

    font = FontProperties(family="STIXGeneral", math_fontfamily="stix")
    # Mathtext pads these superscripts as operators, and stacks a sum's limits even within a line.
    source = " ".join(formula.split()).replace(r"^\top", r"^{\mathrm{T}}")
    source = re.sub(r"\^([*+])", r"^{\\!\1\\!}", source)
    source = re.sub(r"\\sum(?![a-z])", "Σ", source)
    try:
        outline = TextPath((0, 0), f"${source}$", _SIZE, font)
    except ValueError:
        return _code(formula)
    letters = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}
    strokes, xs, ys = [], [0.0], [0.0]
    for numbers, code in outline.iter_segments(simplify=False):
        if code not in letters:
            strokes.append("Z")
            continue
        xs.extend(numbers[::2])
        ys.extend(numbers[1::2])
        points = (f"{x:.1f} {-y:.1f}" for x, y in numbers.reshape(-1, 2))
        strokes.append(letters[code] + " ".join(points))
    left, top, depth = min(xs) - 4, max(ys) + 4, min(ys) - 4
    width, height = max(xs) + 4 - left, top - depth
    box = f"{left:.1f} {-top:.1f} {width:.1f} {height:.1f}"
    style = f"width:{width / _EM:.3f}em;vertical-align:{depth / _EM:.3f}em"
    opening = f'<svg role="img" aria-label="{html.escape(formula)}" viewBox="{box}"'
    return f'{opening} style="{style}"><path d="{"".join(strokes)}"/></svg>'
