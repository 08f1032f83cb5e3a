"""The examples in the manual and in docstrings run, and the manual's links resolve."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE_PATTERN = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
MODULES_WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT / "src").with_suffix("").parts)
    for file in sorted((ROOT / "src").rglob("*.py"))
    if ">>> " in file.read_text()
]


def list_page_parameters(predicate=bool):
    return [
        pytest.param(page, id=str(page.relative_to(ROOT)))
        for page in PAGES
        if predicate(page.read_text())
    ]


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list_page_parameters(EXAMPLE_PATTERN.search))
def test_page_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The examples use only the demo's files. tests/cli checks its trials.
    monkeypatch.setattr("sparseface.gallery.demo.VIEW_COUNTS", (5,))
    exec(compile("\n".join(EXAMPLE_PATTERN.findall(page.read_text())), page.name, "exec"), {})


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_docstring_examples_pass(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted > failed == 0


@pytest.mark.parametrize("page", list_page_parameters())
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in list_anchors(target), f"{file}#{anchor}"
