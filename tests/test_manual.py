"""Runs the manual: each page's `python` and `console` blocks, in order, in an empty directory."""

import ast
import re
import shlex
from decimal import Decimal
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from click.testing import CliRunner

from softmanifold.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NUMBER = r"-?\d+(\.\d+)?(e[-+]?\d+)?"
PRINT = r"(?s)^print\((.*)\)$"


def blocks(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_python(text, namespace):
    """A comment that starts with numbers gives its line's values, to the digits that it shows."""
    lines = text.splitlines()
    for statement in ast.parse(text).body:
        source = ast.get_source_segment(text, statement)
        comment = lines[statement.end_lineno - 1].partition("  # ")[2]
        shown = re.match(rf"{NUMBER}((, | ± ){NUMBER})*(?=$|[:;,])", comment)
        unchecked = comment[shown.end() :] if shown else comment
        assert not re.search(r"\d\.\d", unchecked), f"nothing checks this number: {comment}"
        if not shown:
            exec(source, namespace)
            continue
        values = np.hstack(eval(f"[{re.sub(PRINT, lambda call: call[1], source)}]", namespace))
        for value, word in zip(values, re.split(", | ± ", shown[0]), strict=True):
            last_digit = 10.0 ** Decimal(word).as_tuple().exponent
            assert value == pytest.approx(float(word), abs=0.6 * last_digit), source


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
    return [read(word) if re.fullmatch(NUMBER, word) else word for word in line.split()]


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
                run_python(text, namespace)
            else:
                run_console(text)
    finally:
        plt.close("all")


@pytest.mark.parametrize("comment", ["0.34", "0.3, 1", "about 0.3"])
def test_a_wrong_or_unchecked_number_is_caught(comment):
    run_python("print(1 / 3, 2)  # 0.33, 2: a third", {})
    with pytest.raises(AssertionError):
        run_python(f"1 / 3, 2  # {comment}", {})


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
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == ["index.md"]
    (command,) = re.findall(r"^python3 .*pytest.*", readme, re.M)
    assert command in (ROOT / ".ci/run").read_text("utf-8")
