"""For MkDocs: make pages of the README, the changelog and the recipes, which live outside this folder."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent


def on_files(files: Files, config: Any) -> Files:
    pages = {name: (ROOT / name).read_text(encoding="utf-8") for name in ("CHANGELOG.md", "examples/README.md")}
    pages["index.md"] = (ROOT / "README.md").read_text(encoding="utf-8")
    for script in ROOT.glob("examples/**/*.py"):
        code = script.read_text(encoding="utf-8")
        pages[script.relative_to(ROOT).with_suffix(".md").as_posix()] = f"# {script.name}\n\n```python\n{code}```\n"
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Links are written for the repository. One to a file that is no page becomes that file's path."""
    is_index = page.file.src_uri == "examples/README.md"

    def moved(link: re.Match[str]) -> str:
        if link[1] is None:  # a block of code
            return link[0]
        text, target = link[1], re.sub(r"^(docs/|\.\./)", "", link[2])
        if is_index or target.startswith("examples/"):
            return f"[{text}]({re.sub(r'[.]py$', '.md', target)})"
        return f"[{text}]({target})" if re.search(r"[.]md|^images/|^#", target) else f"{text} (`{target}`)"

    return re.sub(r"(?s)```.*?```|\[([^]]*)\]\((?!https?:)([^)\s]+)\)", moved, markdown)
