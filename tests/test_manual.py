"""Runs the manual: each page's `python` and `console` blocks, in order, in an empty directory."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

from softmanifold.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_console(text):
    """`$ cat FILE` stands for the file shown. Output must have the words and numbers shown."""
    for entry in re.split(r"^\$ ", text.replace("\\\n", " "), flags=re.M)[1:]:
        command, _, shown = entry.partition("\n")
        program, *arguments = shlex.split(command, comments=True)
        if program == "cat":
            Path(*arguments).write_text(shown, "utf-8")
            continue
        assert program == "softmanifold"
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        printed = iter(result.output.splitlines())
        for line in filter(str.strip, shown.replace("...", "").splitlines()):
            # A gap at the level of rounding differs from one processor to the next.
            expected = tokens(line, lambda word: pytest.approx(float(word), rel=1e-4, abs=1e-12))
            assert any(tokens(other) == expected for other in printed), (line, result.output)


def tokens(line, read=float):
    number = r"-?\d+\.?\d*(e[-+]\d+)?"
    return [read(word) if re.fullmatch(number, word) else word for word in line.split()]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    namespace = {}
    try:
        for language, text in blocks(page):
            if text.startswith("import torch"):
                pytest.importorskip("torch")
            if language == "python":
                exec(compile(text, page.name, "exec"), namespace)
            else:
                run_console(text)
    finally:
        plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page_and_gives_the_test_command_of_ci():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    (command,) = re.findall(r"^python3 .*pytest.*", readme, re.M)
    assert command in (ROOT / ".ci/run").read_text("utf-8")
