"""Runs the examples, and the code in the README and the manual."""

import inspect
import os
import re
import sys

import numpy as np
import pytest

import covey
from support import BUILD, ROOT, compile_program, last_number, run, snippets

# These are run by test_text.py, here and in tests/peers.
ON_TEXT = ("adapters", "fortunes", "language_model", "topics")

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if snippets(page, language)], ids=lambda page: page.name
    )


@pytest.mark.parametrize(
    "example",
    [
        path
        for path in sorted((ROOT / "examples" / "python").glob("*.py"))
        if path.stem not in ON_TEXT
    ],
    ids=lambda path: path.name,
)
def test_a_python_example_learns(example, tmp_path):
    assert last_number(run(sys.executable, example, cwd=tmp_path)) > 0.83


def test_the_service_example_answers_while_it_learns():
    printed = run(BUILD / "examples" / "cpp" / "service")
    answers = [int(count) for count in re.findall(r"is done, (\d+) answers", printed)]
    assert len(answers) == 4
    assert answers[0] > 0
    assert last_number(printed) > 0.83


def test_the_config_example_learns(tmp_path):
    config = ROOT / "examples" / "fashion_mnist" / "sweep.toml"
    table = run(BUILD / "covey", "train", config, "--out", tmp_path, "--set", "train.epochs=1")
    assert float(table.splitlines()[1].split()[-3]) > 0.83
    assert table.splitlines()[16].startswith("16 ")


@pages_with("python")
def test_a_pages_python_runs_as_one_program(page, tmp_path):
    assert run(sys.executable, "-c", "\n".join(snippets(page, "python")), cwd=tmp_path)


@pages_with("cpp")
def test_each_of_a_pages_cpp_programs_runs(page, tmp_path):
    for snippet in snippets(page, "cpp"):
        compile_program(snippet, tmp_path)
        assert run(tmp_path / "a.out", cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_guide_leads_from_a_table_to_predictions(tmp_path):
    page = ROOT / "docs" / "guide.md"
    months = np.random.default_rng(0).integers(1, 60, 150)
    rows = [
        f"c{i},{each},{'ab'[i % 2]},{i % 7},{'yes' if each < 20 else 'no'}"
        for i, each in enumerate(months)
    ]
    for name, part in (("customers.csv", rows[:120]), ("later_customers.csv", rows[120:])):
        (tmp_path / name).write_text("\n".join(["customer_id,months,plan,calls,churn", *part]))
    (tmp_path / "new_customers.csv").write_text(
        "customer_id,plan,months,calls\nnew,a,2,4\nold,b,55,0"
    )
    (tmp_path / "churn.toml").write_text(*snippets(page, "toml"))
    environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    printed = run("sh", "-ec", "".join(snippets(page, "sh")), cwd=tmp_path, env=environment)
    (shown,) = re.findall(r"^rank .*", page.read_text(), re.MULTILINE)
    headings = [line.split() for line in printed.splitlines() if line.startswith("rank ")]
    assert headings[0] == shown.split()
    assert next(name for name in headings[-1] if "validation" in name) == "validation_roc_auc"
    assert re.search(r"^column +importance\nmonths ", printed, re.MULTILINE)
    predictions = (tmp_path / "predictions.csv").read_text().lower().splitlines()[1:]
    assert [row.split(",")[:2] for row in predictions] == [["new", "yes"], ["old", "no"]]
    assert run(sys.executable, "-c", *snippets(page, "py"), cwd=tmp_path)


@pytest.mark.parametrize(
    "module",
    [covey, covey.nn, covey.data, covey.models, covey.search, covey.text],
    ids=lambda module: module.__name__,
)
def test_the_api_page_has_each_public_name_under_its_header(module):
    heading = f"## `{module.__name__.replace('.', '::')}`"
    section = (ROOT / "docs" / "api.md").read_text().split(heading)[1].split("\n## ")[0]
    listed = set()
    for header, cell in re.findall(r"^\| `(.*?)` \|(.*?)\|", section, re.MULTILINE):
        names = set(re.findall(r"`(\w+)`", cell))
        assert names <= set(re.findall(r"\w+", (ROOT / "include" / "covey" / header).read_text()))
        listed |= names
    public = {
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and not inspect.ismodule(value)
    }
    assert listed == public - {"StopSource", "DeviceArray", "to_device"}
