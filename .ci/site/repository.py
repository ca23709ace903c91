"""A MkDocs hook that gives the site a page for each file outside docs/ that the manual links to.

The manual links to source files, notebooks and model cards by their paths, so that it reads well in
a clone. Here each becomes a page under repository/, and MkDocs checks its links like any other's.
"""

import json
import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
ALWAYS = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"]
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")
PICTURES = (".png", ".svg")
LANGUAGES = {".py": "python", ".toml": "toml", ".cff": "yaml", ".yml": "yaml"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Adds the files that are linked to, and points each link at its file's place in the site."""
    waiting = [f"docs/{file.src_uri}" for file in files.documentation_pages()] + ALWAYS
    seen = set(waiting)
    while waiting:
        path = waiting.pop()
        text, targets = relinked(path)
        file = files.get_file_from_path(place(path))
        if file is None:
            file = File.generated(
                config, place(path), content="", inclusion=InclusionLevel.NOT_IN_NAV
            )
            files.append(file)
        file.content_string = text
        for target in targets - seen:
            seen.add(target)
            if not target.endswith(PICTURES):
                waiting.append(target)
            elif not target.startswith("docs/"):
                files.append(File.generated(config, place(target), abs_src_path=str(ROOT / target)))
    return files


def place(path: str) -> str:
    """Returns where a file of the repository is found among the site's sources."""
    folder = path.removeprefix("docs/") if path.startswith("docs/") else f"repository/{path}"
    return folder if path.endswith((".md", *PICTURES)) else f"{folder}.md"


def relinked(path: str) -> tuple[str, set[str]]:
    """Returns a file as Markdown whose links work in the site, and the files that it links to."""
    if not path.endswith((".md", ".ipynb")):
        code = block((ROOT / path).read_text("utf-8"), LANGUAGES.get(Path(path).suffix, "text"))
        return f"---\nsearch:\n  exclude: true\n---\n# {path}\n\n{code}", set()
    targets = set()

    def relink(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link[0]))
        if not (ROOT / target).is_file():
            return link[0]  # MkDocs then reports it as broken
        targets.add(target)
        return posixpath.relpath(place(target), posixpath.dirname(place(path)) or ".")

    text = (ROOT / path).read_text("utf-8")
    if path.endswith(".ipynb"):
        text = "\n\n".join(map(notebook_cell, json.loads(text)["cells"]))
    return RELATIVE_LINK.sub(relink, text), targets


def notebook_cell(cell: dict) -> str:
    """Returns a notebook's cell as Markdown, with its saved pictures and text."""
    source = "".join(cell["source"])
    if cell["cell_type"] == "markdown":
        return source
    parts = [block(source, "python")]
    for output in cell["outputs"]:
        data = output.get("data", {"text/plain": output.get("text", "")})
        if "image/png" in data:
            parts.append(f"![A plot](data:image/png;base64,{data['image/png'].strip()})")
        elif "text/markdown" in data:
            parts.append("".join(data["text/markdown"]))
        else:
            without_colours = re.sub(r"\x1b\[[\d;]*m", "", "".join(data["text/plain"]))
            parts.append(block(without_colours, "text"))
    return "\n\n".join(parts)


def block(text: str, language: str) -> str:
    return f"`````{language}\n{text.rstrip()}\n`````"
