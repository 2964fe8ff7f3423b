"""MkDocs hooks. The pages read as they are in a checkout, and gain three things in the manual.

CONTRIBUTING.md becomes a page, each gallery script becomes one, and `<!-- figure -->` after an
example becomes the figure that it draws.
"""

import ast
import contextlib
import io
import posixpath
import re
from pathlib import Path

import matplotlib
from matplotlib import pyplot
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
FIGURE = "<!-- figure -->"
EXAMPLE_OR_FIGURE = re.compile(rf"^```python\n(.*?)^```|{FIGURE}", re.S | re.M)
LOCAL_LINK = re.compile(r"```.*?```|\[([^\[\]]+)\]\((?!\w+:|#)([^)#\s]+)(#[^)\s]*)?\)", re.S)


def on_files(files, config):
    origins = {page.src_uri: f"docs/{page.src_uri}" for page in files.documentation_pages()}
    origins["contributing.md"] = "CONTRIBUTING.md"
    guide = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8").partition("\n")[2]
    files.append(File.generated(config, "contributing.md", content=f"# Writing plugins\n{guide}"))
    for script in sorted((ROOT / "examples" / "gallery").glob("*.py")):
        uri, unlisted = f"gallery-{script.stem}.md", InclusionLevel.NOT_IN_NAV
        origins[uri] = script.relative_to(ROOT).as_posix()
        files.append(File.generated(config, uri, content=gallery_page(script), inclusion=unlisted))
    pages = {origin: uri for uri, origin in origins.items()}
    for page in files.documentation_pages():
        text = relinked(page.content_string, origins[page.src_uri], pages)
        page.content_string = illustrated(text, page.name, files, config)
    return files


def gallery_page(script):
    source = script.read_text(encoding="utf-8")
    module = ast.parse(source)
    title, _, about = ast.get_docstring(module).partition("\n")
    code = "\n".join(source.splitlines()[module.body[0].end_lineno :]).strip()
    command = f"Run it with `python {script.relative_to(ROOT).as_posix()}`."
    return f"# {title.rstrip('.')}\n{about}\n{command}\n\n```python\n{code}\n```\n\n{FIGURE}\n"


def relinked(text, origin, pages):
    """A link to a file of the checkout leads to its page, or is plain text if it has none."""

    def replace(link):
        label, target, anchor = link.groups("")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), target))
        if target and path in pages:
            return f"[{label}]({pages[path]}{anchor})"
        outside = target and not path.startswith("docs/") and (ROOT / path).exists()
        return label if outside else link[0]

    return LOCAL_LINK.sub(replace, text)


def illustrated(text, name, files, config):
    """Run a page's examples in order. Show what each prints, and the figure at each mark."""
    if FIGURE not in text:
        return text
    matplotlib.use("agg")
    variables = {"__name__": name}

    def replace(part):
        if part[1] is not None:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(part[1], variables)
            output = printed.getvalue()
            return f"{part[0]}\n\n```text\n{output}```" if output else part[0]
        if not pyplot.get_fignums():
            raise RuntimeError(f"An example in {name} is marked as a figure, but draws none.")
        image, uri = io.BytesIO(), f"figures/{name}-{part.start()}.png"
        pyplot.savefig(image, dpi=100)
        pyplot.close("all")
        files.append(File.generated(config, uri, content=image.getvalue()))
        return f"![The figure that this example draws]({uri})"

    return EXAMPLE_OR_FIGURE.sub(replace, text)
