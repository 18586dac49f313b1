"""Reads a task's files into tables of strings, with the side tables joined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dsagent.runtime.errors import InputError
from dsagent.runtime.formats.dialect import Dialect
from dsagent.runtime.formats.reading import Table, read_table
from dsagent.runtime.schema.joins import Join, read_join
from dsagent.runtime.submission import Sample
from dsagent.tasks.load.folder import TABLE_NAME, unused_files
from dsagent.tasks.spec import TaskSpec


@dataclass(frozen=True)
class Sources:
    train: Table
    valid: Table | None
    test: Table | None
    sample: Sample | None
    joins: list[Join]

    def each(self, change: Callable[[Table], Table]) -> "Sources":
        valid, test = (change(table) if table else None for table in (self.valid, self.test))
        return replace(self, train=change(self.train), valid=valid, test=test)


def read_sources(
    data: Path,
    train_path: Path,
    spec: TaskSpec,
    notes: list[str],
    joins: Sequence[Join] = (),
    dialect: Dialect | None = None,
) -> tuple[Sources, tuple[str, ...]]:
    """Also the targets: those stated, or else what the sample asks for or the test file lacks.

    `joins` are the spec's side tables, if they have been read already.
    """
    train = read_table(train_path, dialect or Dialect.of(spec))
    alike = Dialect.of(spec).for_others(train.cells.columns)
    valid, test = (read_table(Path(path), alike) if path else None for path in (spec.valid, spec.test))
    sample = read_table(Path(spec.sample_submission), replace(alike, missing=())) if spec.sample_submission else None
    notes += [note for table in (train, valid, test) if table for note in table.notes]
    targets = tuple(train.require(name, "the target") for name in spec.target)
    if sample and not test:
        notes.append(f"{sample.path.name} is not used: there is no test file.")
    asked = Sample(sample, train, test, targets) if sample and test else None
    if not targets and test:
        lacking = tuple(name for name in train.cells.columns if not test.find(name))
        targets = asked.targets if asked else lacking if len(lacking) == 1 else ()
    if unused := unused_files(data, spec):
        hint = " A side table can be added with --join FILE:KEY." * any(map(TABLE_NAME.fullmatch, unused))
        notes.append(f"Not used: {', '.join(unused)}.{hint}")
    sources = Sources(train, valid, test, asked, [])
    for number, named in enumerate(spec.join):
        join = joins[number] if joins else read_join(named, sources.train, targets, spec.drop, notes)
        if twice := [column.name for column in join.columns if column.name in sources.train.cells]:
            raise InputError(f"Joining {join.name} gives two columns called {twice[0]!r}. Rename one.")
        sources = replace(sources.each(join.apply), joins=[*sources.joins, join])
        notes += [
            note for table in (sources.train, sources.valid, sources.test) if table for note in join.misses(table)
        ]
    return sources, targets
