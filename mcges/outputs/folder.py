"""The rule for an output that is a folder of results."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from mcges.errors import InputError, Option
from mcges.files import writing_to
from mcges.outputs.kinds import ResultKind
from mcges.outputs.locking import locked
from mcges.outputs.manifest import (
    files_of,
    present,
    result_holding,
)
from mcges.outputs.single_file import Reads, input_changed_by, paths_in
from mcges.outputs.swap import is_half_done, names_in, new_draft, swap, tidy_up
from mcges.wording import listed


@contextmanager
def claimed(
    out: str | Path, kind: ResultKind, reads: Reads = (), names: Iterable[str] | None = None
) -> Iterator["Claim"]:
    """Hold a folder for the length of a command's work. See `locked` and `Claim`."""
    with locked(out) as folder:
        yield Claim(folder, kind, reads, names)


class Claim:
    """The right to replace a folder's result of one `kind`, refused if files are in the way.

    `names` are the files or globs that the new result may have, if not all those of its kind.
    """

    def __init__(
        self, folder: Path, kind: ResultKind, reads: Reads = (), names: Iterable[str] | None = None
    ) -> None:
        self.folder, self.kind, self._reads = folder, kind, paths_in(reads)
        self._names = list(kind.files if names is None else names)
        check_writable(folder, {Path(name).parent for name in kind.files})
        if not is_half_done(folder):  # only a dry run, which takes no lock, can find it so
            self._to_remove(self._names)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield an empty folder, whose files become the whole result if the block succeeds."""
        with writing_to(self.folder):
            try:
                yield (draft := new_draft(self.folder))
                # A long run leaves a user time to put a file in the way, so look again.
                swap(self.folder, self.kind, self._to_remove([*self._names, *names_in(draft)]))
            finally:
                tidy_up(self.folder)

    def replace(self, contents: Mapping[str, str | bytes]) -> None:
        """Make these files, by their names, the whole result."""
        with self.replacing() as draft:
            for name, content in contents.items():
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )

    def _to_remove(self, names: list[str]) -> set[str]:
        """The old result, and any empty file that has one of the new names."""
        ours, clashing = files_of(self.folder, self.kind), sorted(set(present(self.folder, names)))
        self._spare_inputs(ours.union(clashing))
        if others := [n for n in clashing if n not in ours and not _is_empty(self.folder / n)]:
            raise self._in_the_way(others)
        return ours.union(clashing)

    def _spare_inputs(self, names: set[str]) -> None:
        for path in (self.folder, *(self.folder / name for name in sorted(names))):
            if source := input_changed_by(path, self._reads):
                harm = "lie among" if source.is_dir() else "replace"
                problem = f"The results would {harm} the data that this command reads, {source}."
                raise InputError(problem, " Choose another folder with ", Option("out"), ".")

    def _in_the_way(self, names: list[str]) -> InputError:
        if result := next(filter(None, (result_holding(self.folder / n) for n in names)), None):
            problem = f"it holds {result.words}, whose files would be replaced. Choose"
        else:
            them = "it" if len(names) == 1 else "them"
            problem = (
                f"they would replace {listed(names, 5)}, which mcges did not write, or which "
                f"changed since. Move {them} away, or choose"
            )
        start = f"Cannot write results to {self.folder}: {problem}"
        return InputError(start, " another folder with ", Option("out"), ".")


def check_writable(folder: Path, subfolders: Iterable[str | Path] = ()) -> None:
    """Refuse a folder that could not be written to, without making anything."""
    try:
        for needed in (folder, *(folder / subfolder for subfolder in subfolders)):
            paths = (needed, *needed.absolute().parents)
            existing = next(path for path in paths if path.is_symlink() or path.exists())
            if not existing.is_dir():
                raise OSError(f"{existing} is not a folder")
            tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        problem = f"Cannot write results to {folder}: {error.strerror or error}."
        raise InputError(problem, " Choose another folder with ", Option("out"), ".") from error


def _is_empty(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and path.stat().st_size == 0
