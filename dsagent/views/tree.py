"""This module lays out the search tree: one row for each script, under the script that it came from."""

from collections import defaultdict
from dataclasses import dataclass

from dsagent.agents.history import History
from dsagent.agents.messages import Attempt, Finished
from dsagent.runtime.errors import figure
from dsagent.views.wording import about

ROW, TOP, ROOT, INDENT, DEEPEST = 22, 34, 10, 20, 240
"""The levels move closer together where the deepest would otherwise lie beyond DEEPEST."""


@dataclass(frozen=True)
class Node:
    attempt: Attempt
    x: float
    y: float
    share: float
    """This is its weight in the final model, or in the ensemble so far."""
    label: str

    @property
    def outcome(self) -> str:
        if self.attempt.score is not None:
            return figure(self.attempt.score)
        words = {"outrun": "stopped", "withdrawn": "withdrawn"}
        return words.get(self.attempt.status, "failed" if self.attempt.was_run else "not run")


@dataclass(frozen=True)
class Tree:
    nodes: dict[int, Node]
    """The keys are the attempts' numbers, in the order of the rows."""

    @property
    def height(self) -> int:
        return TOP + ROW * len(self.nodes)

    @property
    def labels_at(self) -> float:
        return max(node.x for node in self.nodes.values()) + 2 * INDENT

    def branch(self, node: Node) -> str:
        """This SVG path leads to the node from its first parent, or from the trunk."""
        parent = self.nodes[node.attempt.parents[0]] if node.attempt.parents else None
        x, y = (parent.x, parent.y) if parent else (ROOT, TOP - ROW / 2)
        return f"M{x},{y}V{node.y}H{node.x}"

    def links(self, node: Node) -> list[str]:
        """These lead from its other parents, and bow to the right so as not to lie on a branch."""
        others = (self.nodes[number] for number in node.attempt.parents[1:])
        bows = ((other, max(other.x, node.x) + 1.5 * INDENT) for other in others)
        return [f"M{other.x},{other.y}C{x},{other.y} {x},{node.y} {node.x},{node.y}" for other, x in bows]


def search_tree(history: History) -> Tree | None:
    """There is no tree until some script comes from another, or from the agents."""
    attempts = history.all(Attempt)
    if history.brief.stage != "development" or not any(a.parents or a.origin == "agents" for a in attempts):
        return None
    return lay_out(history)


def lay_out(history: History, deepest: float = DEEPEST) -> Tree:
    attempts = history.all(Attempt)
    children: dict[int | None, list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        children[attempt.parents[0] if attempt.parents else None].append(attempt)
    rows, waiting = [], [(attempt, 1) for attempt in reversed(children[None])]
    while waiting:
        rows.append(row := waiting.pop())
        waiting += [(child, row[1] + 1) for child in reversed(children[row[0].number])]
    indent = min(INDENT, deepest / max(depth for _, depth in rows))
    standing = next(iter(history.all(Finished)), history.ensemble)
    weights = standing.weights if standing else {}
    nodes = (
        Node(
            attempt,
            round(ROOT + indent * depth, 1),
            TOP + ROW * place,
            weights.get(attempt.number, 0),
            about(attempt, history),
        )
        for place, (attempt, depth) in enumerate(rows)
    )
    return Tree({node.attempt.number: node for node in nodes})
