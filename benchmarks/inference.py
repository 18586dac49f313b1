"""Compares what is inferred from train.csv and the target alone with what each folder's task.yaml says.

python benchmarks/inference.py TASK...
"""

import sys
from pathlib import Path

from dsagent.tasks.load.loading import load_task
from dsagent.tasks.spec import TaskSpec, read_spec


def differences(folder: Path) -> dict[str, str]:
    stated = read_spec(folder / "task.yaml")
    task = load_task(folder / "train.csv", TaskSpec(target=stated.target))
    texts = tuple(column.name for column in task.columns if column.type == "text")
    inferred = task.spec.model_copy(update={"text_columns": texts})
    keys = ("modality", "problem", "id_column", "text_columns", "time_column", "series_column", "metric")
    return {key: str(getattr(inferred, key)) for key in keys if getattr(inferred, key) != getattr(stated, key)}


def main(folders: list[Path]) -> None:
    if not folders:
        sys.exit(__doc__)
    found = [differences(folder) for folder in folders]
    for folder, wrong in zip(folders, found, strict=True):
        print(folder.name, wrong)
    print("kind:", sum(not wrong.keys() & {"modality", "problem"} for wrong in found), "of", len(found))
    print("kind and column roles:", sum(wrong.keys() <= {"metric"} for wrong in found))
    print("the metric too:", sum(not wrong for wrong in found))


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
