"""A sampler's folder, and the checkpoint that carries its run from one command to the next."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from mcges.errors import InputError, Option
from mcges.files import is_there
from mcges.outputs.folder import Claim
from mcges.outputs.kinds import CHECKPOINT
from mcges.outputs.single_file import check_output
from mcges.posterior.mcmc.checkpoint import CHECKPOINT_FILE, FolderCheckpoint

# An earlier result keeps its own checkpoint, so a run that is to replace it saves here meanwhile.
NEXT_CHECKPOINT = ".mcges-checkpoint.npz"


def checkpoint_in(
    claim: Claim, own: str | PathLike[str] | None, fresh: bool, resume: bool
) -> str | PathLike[str]:
    """Where a run goes on from and saves to: the folder's checkpoint, or else the user's `own`."""
    if fresh and resume:
        raise InputError(
            Option("fresh", True), " and ", Option("resume", True), " clash. Keep one."
        )
    kept, later = claim.folder / CHECKPOINT_FILE, claim.folder / NEXT_CHECKPOINT
    if own is not None and Path(own).absolute() != kept.absolute():
        if fresh:
            check_output(Path(own), CHECKPOINT, option="checkpoint")
        return FolderCheckpoint(None, Path(own)) if fresh else own
    if not is_there(kept):
        later.unlink(missing_ok=True)  # the user has cleared the folder of all that they could see
    saved = later if is_there(later) else kept
    has_result = is_there(kept) and is_there(claim.folder / claim.kind.record)
    return FolderCheckpoint(None if fresh else saved, later if has_result else saved)


@contextmanager
def replacing_samples(claim: Claim) -> Iterator[Path]:
    """As `Claim.replacing`, with the folder's latest checkpoint as a part of the new result."""
    kept, later = claim.folder / CHECKPOINT_FILE, claim.folder / NEXT_CHECKPOINT
    with claim.replacing() as draft:
        if is_there(latest := later if is_there(later) else kept):
            shutil.copyfile(latest, draft / CHECKPOINT_FILE)
        yield draft
    later.unlink(missing_ok=True)
