import runpy
from pathlib import Path

import pytest
import typer

from dsagent import InputError, Seat, scripting
from dsagent.agents.settings import Settings
from dsagent.cli.app import app
from dsagent.cli.flags import command
from dsagent.options import DEPLOY, DEVELOP, settings_of
from dsagent.tasks.option import option
from dsagent.tasks.spec import TaskSpec
from dsagent.variables import Variables

HOOKS = Path(__file__).resolve().parents[1] / "docs/hooks.py"


def page(marker):
    return runpy.run_path(HOOKS)["on_page_markdown"](f"# Title\n\n<!-- {marker} -->\n", page=None)


def test_one_field_gives_a_flag_with_its_help_and_its_value(capsys):
    class More(Settings, frozen=True):
        folds: int = option(5, "N", "Sets the folds.")
        shuffle: bool = option(True, "", "Keeps the order.")

    got, program = [], typer.Typer(rich_markup_mode=None)

    @program.command()
    @command({name: More.model_fields[name] for name in ("folds", "shuffle", "human")})
    def main(**values):
        got.append(values)

    for arguments in ("", "--folds 3 --no-shuffle --human a --human b", "--help"):
        program(arguments.split(), standalone_mode=False)
    assert got == [{}, {"folds": 3, "shuffle": False, "human": ["a", "b"]}]
    assert "Sets the folds. The default is 5." in capsys.readouterr().out


@pytest.mark.parametrize(("name", "options"), [("develop", DEVELOP), ("deploy", DEPLOY)])
def test_every_flag_is_a_keyword(name, options):
    flags = {parameter.name for parameter in typer.main.get_command(app).commands[name].params}
    assert flags - {"data", "seat", "seat_key", "seat_price", "prompt"} == set(options)
    with pytest.raises(InputError, match="does not exist"):
        getattr(scripting, name)("absent.csv", **dict.fromkeys(options), describe="Houses.", text_column="a")


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"seed": 2**31}, "--seed cannot be 2147483648"),
        ({"max_seconds": 14}, "--max-seconds cannot be 14. It should be greater than or equal to 15."),
        ({"max_cost": float("inf")}, "--max-cost cannot be inf"),
        ({"price": "3"}, "IN,OUT"),
        ({"price": (1, -1)}, "--price cannot be -1"),
        ({"variant": "no-case"}, "Did you mean 'no-cases'?"),
        ({"seats": {"planner": vars(Seat(price=(-1, 1)))}}, "seats.planner.price cannot be -1"),
    ],
)
def test_a_value_out_of_bounds_is_named(values, words):
    with pytest.raises(InputError) as refusal:
        settings_of(values)
    assert words in str(refusal.value)


def test_values_are_taken_as_people_write_them():
    settings = settings_of({"price": "$2.5/$10", "human": " Planner", "bank": Path("cases")})
    assert (settings.price, settings.human, settings.bank) == ((2.5, 10), ("planner",), "cases")


@pytest.mark.parametrize(("value", "model"), [("", "local"), (" \t", "local"), (" gpt-4o\n", "gpt-4o")])
def test_a_blank_variable_is_not_set_and_an_option_overrules_a_variable(monkeypatch, value, model):
    monkeypatch.setenv("DSAGENT_MODEL", value)
    assert (settings_of({}).model, settings_of({"model": "none"}).model) == (model, "none")


def test_keys_are_not_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    assert Variables().openai_api_key == "sk-secret"
    assert "sk-secret" not in repr(Variables())


def test_the_reference_explains_every_argument_of_every_command():
    sections = dict(section.split("\n", 1) for section in page("options").split("\n## ")[1:])
    top = typer.main.get_command(app).commands
    commands = {name: top[name] for name in top if name != "cases"}
    commands |= {f"cases {name}": found for name, found in top["cases"].commands.items()}
    assert set(sections) == {f"dsagent {name}" for name in commands}
    for name, found in commands.items():
        for parameter in found.params:
            assert parameter.help.endswith("."), (name, parameter.name)
            assert f"` | {parameter.help} |" in sections[f"dsagent {name}"]
    assert "| `--type COL=TYPE` |" in sections["dsagent inspect"]
    assert "--no-retain" not in sections["dsagent deploy"]


def test_the_reference_lists_every_key_and_variable():
    keys, variables = page("task-keys"), page("variables")
    assert all(f"| `{name}` |" in keys for name in TaskSpec.model_fields)
    assert "| `description` | `--describe` |" in keys
    assert all(f"| `{name.upper()}` |" in variables for name in Variables.model_fields)
