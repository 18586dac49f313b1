"""The part of dsagent's own source that an export carries, as a package called `runtime`."""

import re
from importlib.resources import files

_ENTRIES = ("predict", "train")
_HOME = "dsagent.runtime"
_IMPORT = re.compile(r"^from (dsagent[\w.]*|\.\w*) import (\w+)", re.MULTILINE)


def runtime_files() -> dict[str, str]:
    """The two programs, and every file that their imports lead to."""
    found = {"runtime/__init__.py": '"""Reads rows and writes predictions, as dsagent does."""\n'}
    waiting, seen = [f"{_HOME}.{name}" for name in _ENTRIES], set[str]()
    while waiting:
        if (module := waiting.pop()) not in seen:
            seen.add(module)
            name = module.rpartition(".")[2]
            found[f"{name}.py" if name in _ENTRIES else f"runtime/{name}.py"] = _relocated(module, waiting)
    return found


def _relocated(module: str, waiting: list[str]) -> str:
    """Its text, with its imports pointing into `runtime`. What they name is added to `waiting`."""
    package = module.rpartition(".")[0]

    def relocate(match: re.Match[str]) -> str:
        source = (package + match[1]).rstrip(".") if match[1].startswith(".") else match[1]
        if _text(f"{source}.{match[2]}") is not None:
            waiting.append(f"{source}.{match[2]}")
            return f"from runtime import {match[2]}"
        waiting.append(source)
        return f"from runtime.{source.rpartition('.')[2]} import {match[2]}"

    return _IMPORT.sub(relocate, _text(module) or "")


def _text(module: str) -> str | None:
    """Read, and not imported: some of these files run models with no sandbox."""
    _, layer, *rest = module.split(".")
    path = files(f"dsagent.{layer}").joinpath("/".join(rest) + ".py")
    return path.read_text(encoding="utf-8") if path.is_file() else None
