"""The README, the guide for contributors and the manual must agree with the code."""

import ast
import re
import shlex
from pathlib import Path

import pytest
import typer
import yaml

from dsagent.cli.app import app
from dsagent.orchestration.runs.result import Result
from dsagent.tasks.spec import TaskSpec

ROOT = Path(__file__).parents[1]
FRONT = [ROOT / "README.md", ROOT / "CONTRIBUTING.md"]
PAGES = [*FRONT, *sorted(ROOT.glob("docs/**/*.md"))]
TOP = typer.main.get_command(app)
# These belong to llama-server, Docker, MkDocs and the benchmark scripts.
FOREIGN_FLAGS = {"--spec-type", "--strict", "--server", "--from", "--help"}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```$", text_of(page), re.MULTILINE | re.DOTALL)
    return [body for name, body in found if name == language]


def spans(page):
    """Returns the code that stands inside sentences."""
    return re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text_of(page), flags=re.DOTALL))


def flags_of(command):
    own = {flag for parameter in command.params for flag in parameter.opts}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


@each(PAGES)
def test_each_command_that_is_shown_takes_the_flags_that_it_is_given(page):
    lines = "".join(blocks(page, "")).replace("\\\n", " ").splitlines()
    for line in lines:
        if shown := re.match(r"(?:\w+=\S+ )?(?:\S*dsagent|docker compose run --rm app) (.*)", line.strip()):
            command, words = TOP, shlex.split(shown[1], comments=True)
            while hasattr(command, "commands"):
                assert words[0] in command.commands, line
                command = command.commands[words.pop(0)]
            assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags_of(command), line


@each(PAGES)
def test_each_flag_that_is_named_exists(page):
    named = {flag for span in spans(page) for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", span)}
    assert named - FOREIGN_FLAGS - flags_of(TOP) == set()


@each(PAGES)
def test_each_source_file_that_is_named_exists(page):
    roots = "agents|benchmarks|casebank|dsagent|examples|orchestration|sandbox|tasks|tests"
    paths = {path for span in spans(page) for path in re.findall(rf"(?<![\w/.])(?:{roots})/[\w./-]*", span)}
    assert {path for path in paths if not (ROOT / path).exists()} == set()


@each(FRONT)
def test_the_links_outside_the_manual_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text_of(page))
    assert targets
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_the_python_examples_parse():
    examples = [block for page in PAGES for block in blocks(page, "python")]
    assert examples
    assert all(ast.parse(example).body for example in examples)


def test_the_example_of_a_task_file_is_valid():
    (example,) = blocks(ROOT / "docs/reference/task-file.md", "yaml")
    assert TaskSpec.model_validate(yaml.safe_load(example)).metric == "mae"


def test_every_key_of_a_result_is_described():
    described = {*spans(ROOT / "docs/reference/run-folder.md"), *spans(ROOT / "docs/how-to/deploy.md")}
    assert Result.model_fields.keys() - described == set()
