"""How dsagent understood the task, shown before anything is spent."""

from collections import defaultdict
from collections.abc import Sequence

from rich.console import Group, RenderableType

from dsagent.tasks.summary import KINDS, Leak, TaskSummary
from dsagent.views.console import labelled, plain

_NAMES_SHOWN = 8
_ROLES = {
    "id_column": "id",
    "weight_column": "weight",
    "positive_label": "positive class",
    "label_separator": "tags separated by",
    "group_column": "group",
    "time_column": "time",
    "series_column": "series",
    "horizon": "horizon",
    "season": "season",
    "known": "known in advance",
}


def describe_task(task: TaskSummary) -> RenderableType:
    def marked(text: object, *keys: str) -> str:
        shown = _listed(text) if isinstance(text, tuple) else str(text)
        return shown + " (inferred)" * any(key in task.inferred for key in keys)

    spec = task.spec
    roles = [f"{role}: {marked(value, key)}" for key, role in _ROLES.items() if (value := getattr(spec, key))]
    roles += [f"a step: {task.frequency}"] * bool(task.frequency)
    if task.labelled_test_rows:
        sealed = f"{task.labelled_test_rows} test rows stay sealed until the end"
    elif task.holdout_rows:
        sealed = f"{task.holdout_rows} more stay sealed until the end"
    else:
        sealed = "no holdout is sealed" if spec.valid else "too few to seal a holdout"
    kind = marked(KINDS[task.kind], "modality", "problem")
    lines = {
        "Task": f"{spec.name}: predict {marked(spec.target, 'target')}; {kind}",
        "Metric": f"{marked(task.metric, 'metric')}, {'higher' if task.higher_is_better else 'lower'} is better",
        "Rows": f"{task.rows} in {task.folds} fold(s), {task.split_rule}; {sealed}",
        "Roles": "; ".join(roles),
        "Columns": "\n".join(_columns(task)),
    }
    return Group(
        *(labelled(label, plain(text)) for label, text in lines.items() if text),
        *(labelled("Note", plain(note, "yellow")) for note in task.notes),
        *map(describe_leak, task.leaks),
        "",
    )


def describe_leak(leak: Leak) -> RenderableType:
    return labelled("Warning", plain(f"The score may be false. {leak.text} {leak.remedy}", "bold red"))


def _columns(task: TaskSummary) -> list[str]:
    by_type = defaultdict(list)
    by_type["sequences"] = [f"{channel} ({len(steps)} steps)" for channel, steps in task.channels.items()]
    for column in task.columns:
        by_type[column.type].append(column.name)
    by_type["not used"] = task.unused_columns
    return [f"{kind}: {_listed(names)}" for kind, names in by_type.items() if names]


def _listed(names: Sequence[str]) -> str:
    more = len(names[_NAMES_SHOWN:])
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more else "")
