"""Answers questions about a script without running it."""

import ast
import builtins
import copy
import gc
import symtable
import threading
from collections.abc import Collection
from functools import lru_cache

from dsagent.runtime.hooks import reads_events
from dsagent.sandbox.inside.names import EMBED

CONTRACT = ("fit", "predict")
_PARSING = threading.RLock()


def parse(code: str) -> ast.Module:
    """Python 3.11 raises SystemError if another thread parses meanwhile, as NumPy does to read an array.

    Only a garbage collection lets another thread in, so there is none until the tree is whole.
    """
    with _PARSING:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return ast.parse(code)
        finally:
            if was_collecting:
                gc.enable()


def is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def bound_names(node: ast.stmt) -> set[str]:
    """Returns the global names that a top-level statement sets."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {node.name}
    table = symtable.symtable(ast.unparse(node), "script", "exec")
    return {symbol.get_name() for symbol in table.get_symbols() if symbol.is_assigned() or symbol.is_imported()}


def used_names(node: ast.stmt) -> set[str]:
    """Returns the global names that a top-level statement reads, in its functions too."""
    names: set[str] = set()
    tables = [symtable.symtable(ast.unparse(node), "script", "exec")]
    while tables:
        table = tables.pop()
        names |= {s.get_name() for s in table.get_symbols() if s.is_referenced() and s.is_global()}
        tables += table.get_children()
    return names


def needed_at_once(node: ast.stmt, nodes: list[ast.stmt]) -> set[str]:
    """Returns the global names that must be set before a statement runs, with those that its functions read."""
    names = _read_at_once(node)
    definitions = {n.name: used_names(n) for n in nodes if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    while more := set().union(*(definitions.get(name, ()) for name in names)) - names:
        names |= more
    return names


def _read_at_once(node: ast.stmt) -> set[str]:
    """A function's body does not run where it is defined, but its defaults and decorators do."""
    bare = copy.deepcopy(node)
    for inner in ast.walk(bare):
        if isinstance(inner, ast.FunctionDef):
            inner.body = [ast.Pass()]
    return used_names(bare) | (bound_names(node) if isinstance(node, ast.AugAssign) else set())


def undefined_names(nodes: list[ast.stmt]) -> set[str]:
    declared = {name for node in nodes for n in ast.walk(node) if isinstance(n, ast.Global) for name in n.names}
    known = declared.union(dir(builtins), *map(bound_names, nodes))
    return set().union(*map(used_names, nodes)) - known


@lru_cache(maxsize=256)
def undefined_in(code: str) -> frozenset[str]:
    return frozenset(undefined_names(parse(code).body))


def reachable(nodes: list[ast.stmt]) -> list[ast.stmt]:
    """Leaves out the functions and classes that neither the contract nor a top-level statement leads to."""
    definitions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    latest = {node.name: node for node in definitions}
    wanted = set(CONTRACT).union(*(used_names(node) for node in nodes if node not in definitions))
    wanted |= {"features"} if "features" in latest and reads_events(ast.unparse(latest["features"])) else set()
    while more := set().union(*(used_names(latest[name]) for name in wanted & latest.keys())) - wanted:
        wanted |= more
    dead = [node for node in definitions if node.name not in wanted or latest[node.name] is not node]
    return [node for node in nodes if node not in dead]


@lru_cache(maxsize=256)
def functions(code: str) -> dict[str, str]:
    """Maps each top-level function to its source, without comments or layout. Code that does not parse has none."""
    try:
        return {node.name: ast.unparse(node) for node in parse(code).body if isinstance(node, ast.FunctionDef)}
    except (SyntaxError, ValueError):
        return {}


def fingerprint(code: str) -> list[str]:
    """The result is equal for scripts that differ only in layout, comments, order, or code that is never called."""
    tree = parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    nodes = [node for node in reachable(tree.body) if not isinstance(node, ast.Pass)]
    used = set().union(*map(used_names, nodes))
    parts = {ast.dump(node) for node in nodes if not is_import(node)}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            needed = [a for a in node.names if a.name == "*" or (a.asname or a.name).partition(".")[0] in used]
            parts |= {f"{getattr(node, 'module', '')} {alias.name} {alias.asname}" for alias in needed}
    return sorted(parts)


@lru_cache(maxsize=64)
def embedding_code(code: str) -> str:
    """Returns `embed` and what it needs of the script. Scripts for which this is equal share their vectors."""
    if EMBED not in functions(code):
        return ""
    nodes, wanted = parse(code).body, {EMBED}
    imported = {name: line for node in nodes if is_import(node) for name, line in _import_lines(node)}
    body = [node for node in nodes if not is_import(node)]

    def matters(node: ast.stmt) -> bool:
        """A statement that sets nothing may still change something, unless it only calls a library that is not used."""
        bound, used = bound_names(node), used_names(node)
        return bool(bound & wanted if bound else used & wanted or used - imported.keys())

    while more := set().union(*map(used_names, kept := list(filter(matters, body)))) - wanted:
        wanted |= more
    lines = {line for name, line in imported.items() if name.partition(".")[0] in wanted or name.endswith("*")}
    return "\n".join([*sorted(lines), *map(ast.unparse, kept)])


def _import_lines(node: ast.stmt) -> list[tuple[str, str]]:
    """Gives each name of an import its own line."""
    assert isinstance(node, ast.Import | ast.ImportFrom)
    start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
    return [
        (start * (alias.name == "*") + (alias.asname or alias.name), f"{start}import {ast.unparse(alias)}")
        for alias in node.names
    ]


def size(code: str) -> int:
    return sum(1 for _ in ast.walk(parse(code)))


def named_strings(code: str, among: Collection[str]) -> list[str]:
    """Returns those of the given strings, such as a task's columns, that the script spells out."""
    nodes = list(ast.walk(parse(code)))
    found = {node.value for node in nodes if isinstance(node, ast.Constant)}
    found |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "X"}
    return [name for name in among if name in found]


@lru_cache(maxsize=256)
def imported_modules(code: str) -> set[str]:
    nodes = list(ast.walk(parse(code)))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names}
