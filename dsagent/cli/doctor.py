"""`dsagent doctor`."""

from collections.abc import Callable

import typer

from dsagent.cli.options import Bank, BaseUrl, Embedder, Model, NoShipped, Sandbox, bank_of, say
from dsagent.runtime.errors import DsagentError


def doctor(
    model: Model = "local",
    base_url: BaseUrl = None,
    sandbox: Sandbox = "auto",
    bank: Bank = None,
    no_shipped_cases: NoShipped = False,
    embedder: Embedder = None,
) -> None:
    """Try the sandbox, the case bank and the model, and say how to mend what fails."""
    from dsagent import doctor as checks

    def aside(text: str) -> None:
        say(f"  {text}", "dim")

    trials: dict[str, Callable[[], str]] = {
        "Sandbox": lambda: checks.check_sandbox(sandbox, aside),
        "Bank": lambda: checks.check_bank(bank_of(bank, no_shipped_cases, embedder, checked=False)),
        "Model": lambda: checks.check_model(model, base_url, aside),
    }
    failed = False
    for name, trial in trials.items():
        try:
            say(f"{name} ok: {trial()}.", "green")
        except (DsagentError, OSError) as error:
            say(f"{name} FAILED: {error}", "red")
            failed = True
    raise typer.Exit(int(failed))
