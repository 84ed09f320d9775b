"""Write a file so that it appears whole or not at all, even after a power cut."""

import errno
import glob
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

# Leaves room for the rest of a draft's name within the usual 255 bytes.
_NAME_CHARACTERS = 50
_LOCK = "lock"


@contextmanager
def written_whole(path: str | os.PathLike[str], overwrite: bool) -> Iterator[Path]:
    """Yield an empty draft to fill and close, then put it at `path`.

    If the block raises, `path` is left as it was. A replaced file keeps its
    permissions, and a symbolic link is followed.

    Raises
    ------
    FileExistsError
        If `overwrite` is False and `path` exists when the draft is done.
    """
    target = Path(path).resolve()
    with _draft_folder(target) as folder:
        draft = folder / "draft"
        draft.touch()
        with suppress(FileNotFoundError):
            draft.chmod(target.stat().st_mode & 0o777 | 0o600)
        yield draft
        _sync(draft, os.O_RDWR)
        if overwrite:
            draft.replace(target)
        else:
            _publish_new(draft, target)
    # Windows and some network drives cannot sync a folder.
    with suppress(OSError):
        _sync(target.parent, os.O_RDONLY)


@contextmanager
def _draft_folder(target: Path) -> Iterator[Path]:
    """Yield a hidden folder beside the target, locked while this process lives.

    The lock is a file of its own, since SQLite locks a draft itself. A folder also
    takes in whatever a writer puts beside its draft, such as a journal.
    """
    prefix = f".{target.name[:_NAME_CHARACTERS]}."
    for earlier in target.parent.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 12}.part"):
        _clear_if_abandoned(earlier)
    folder = target.with_name(f"{prefix}{os.urandom(6).hex()}.part")
    folder.mkdir()
    try:
        with (folder / _LOCK).open("wb", buffering=0) as lock:
            # Only a lock that was once held is marked, and only that can be abandoned.
            with suppress(OSError):
                if sys.platform != "win32":
                    fcntl.flock(lock, fcntl.LOCK_EX)
                lock.write(b"held")
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _clear_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        if not (folder / _LOCK).stat().st_size:
            return
        if sys.platform == "win32":
            (folder / _LOCK).unlink()  # refused while its writer has it open
        else:
            with (folder / _LOCK).open("r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(folder)


def _publish_new(draft: Path, target: Path) -> None:
    try:
        # Unlike a rename, a link fails if the name was taken in the meantime.
        os.link(draft, target)
    except OSError:
        if os.path.lexists(target):
            cause = os.strerror(errno.EEXIST)
            raise FileExistsError(errno.EEXIST, cause, str(target)) from None
        draft.rename(target)  # the file system has no hard links


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
