"""Files and SQLite transactions that take effect whole or not at all."""

import errno
import glob
import logging
import os
import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import reduce
from operator import and_
from pathlib import Path

if sys.platform != "win32":
    import fcntl
    import resource

# Leaves room for the rest of a draft's name within the usual 255 bytes.
_NAME_CHARACTERS = 50
_LOCK = "lock"
_OWNER, _GROUP, _OTHERS = 0o700, 0o070, 0o007
_SOURCES: ContextVar[tuple[Path, ...]] = ContextVar("sources", default=())
_NO_ROOM = {
    errno.ENOSPC: "No space left: the disk is full. Make room on it, then try again",
    errno.EDQUOT: "Your disk quota is used up. Make room, or have it raised",
    errno.EFBIG: "The file would pass the limit on a file's size. Raise that with "
    "`ulimit -f`, or use a drive that takes larger files",
}


def cause_of(error: OSError) -> str:
    """Return the system's error in words, with no number and no full stop."""
    return _NO_ROOM.get(error.errno or 0) or error.strerror or str(error)


def sqlite_cause(error: sqlite3.Error) -> str | None:
    """Return why the system would not let SQLite work, or None if the file is at fault."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    match code & 0xFF:
        case sqlite3.SQLITE_FULL:
            return "The disk, or that of temporary files, is full. Make room on it"
        # SQLite does not pass on which error the system gave.
        case sqlite3.SQLITE_IOERR if _has_size_limit():
            return _NO_ROOM[errno.EFBIG]
        case sqlite3.SQLITE_IOERR:
            return (
                "The disk would not read or write. Check its room, your quota on it and "
                "its limit on a file's size, and that it is not failing"
            )
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
            return "Another program holds the file. Try again when it has finished"
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return (
                f"SQLite says: {error}. Check that its folder exists and has room, and "
                "that you may write to both"
            )
    return None


def _has_size_limit() -> bool:
    if sys.platform == "win32":
        return False
    return resource.getrlimit(resource.RLIMIT_FSIZE)[0] != resource.RLIM_INFINITY


@contextmanager
def made_from(*sources: Path | None) -> Iterator[None]:
    """Make whatever the block writes no more readable than any of these files.

    That holds at every moment, and so for a draft too.
    """
    token = _SOURCES.set(tuple(filter(None, sources)))
    try:
        yield
    finally:
        _SOURCES.reset(token)


def keep_as_private(path: Path, source: Path) -> bool:
    """Close a file to those who may not read `source`; say whether there were any."""
    status = path.stat()
    closed = status.st_mode & 0o777 & ~_allowed(source, path.resolve(), status.st_gid)
    if closed:
        path.chmod(status.st_mode & ~closed)
    return bool(closed)


@contextmanager
def written_whole(
    path: str | os.PathLike[str], overwrite: bool, private: bool = False
) -> Iterator[Path]:
    """Yield an empty draft to fill and close, then put it at `path`.

    If the block raises, `path` is left as it was. A replaced file keeps its
    permissions as far as `made_from` allows, and a symbolic link is followed. A `private`
    file that is made from no other is for its owner alone.

    Raises
    ------
    FileExistsError
        If `overwrite` is False and `path` exists when the draft is done.
    OSError
        Any other of the system's errors, with `path` in place of the draft's name.
    """
    target = Path(path).resolve()
    with _reported_for(path), _draft_folder(target) as folder:
        draft = folder / "draft"
        draft.touch()
        own = draft.stat()
        mode = (target.stat() if target.exists() else own).st_mode & 0o777 | 0o600
        for source in (sources := _SOURCES.get()):
            mode &= _allowed(source, target, own.st_gid)
        # A drive that keeps no permissions, such as a memory stick, may refuse.
        with suppress(OSError):
            draft.chmod(mode & _OWNER if private and not sources else mode)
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
def _reported_for(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, cause_of(error), os.fspath(path)) from error


def _allowed(source: Path, target: Path, group: int) -> int:
    """Return the permissions that open a target of this group to no new reader."""
    if sys.platform == "win32":  # the folder decides there
        return 0o777
    allowed, path = 0o777, source.resolve()
    if path.is_dir():  # a table in many files
        inside = (
            _allowed(file, target, group) for file in path.rglob("*") if file.is_file()
        )
        return reduce(and_, inside, allowed)
    # A closed folder protects the source, and the target only if that is in it too.
    for step in (path, *(set(path.parents) - set(target.parents))):
        try:
            status = step.stat()
        except OSError:  # a pipe, or a file that is gone
            return _OWNER
        needed = 0o4 if step == path else 0o1
        members, others = status.st_mode >> 3 & needed, status.st_mode & needed
        if status.st_gid != group or _has_access_list(step):
            members = others = members & others
        allowed &= _OWNER | _GROUP * bool(members) | _OTHERS * bool(others)
    return allowed


def _has_access_list(path: Path) -> bool:
    """Say whether the group's permissions are only the most that a named user has."""
    if sys.platform == "linux":
        with suppress(OSError):
            return "system.posix_acl_access" in os.listxattr(path)
    return False


@contextmanager
def _draft_folder(target: Path) -> Iterator[Path]:
    """Yield a hidden folder beside the target, locked while this process lives.

    The lock is a file of its own, since SQLite locks a draft itself. A folder also
    takes in whatever a writer puts beside its draft, such as a journal, and keeps it
    from other users.
    """
    prefix = f".{target.name[:_NAME_CHARACTERS]}."
    for earlier in target.parent.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 12}.part"):
        _clear_if_abandoned(earlier)
    folder = target.with_name(f"{prefix}{os.urandom(6).hex()}.part")
    # On Windows a mode would replace the rights that the draft should inherit.
    folder.mkdir(0o777 if sys.platform == "win32" else _OWNER)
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
        if sys.platform == "darwin":
            # There fsync leaves the data in the drive's cache. Network drives refuse this.
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


# Another process may be adding a large table while it holds the file.
_WAIT_SECONDS = 600
_QUIET_SECONDS = 2
# Ctrl-C is not heard while SQLite waits, so it waits only this long at a time.
_ATTEMPT_SECONDS = 0.1


@contextmanager
def sqlite_transaction(path: Path, write: bool) -> Iterator[sqlite3.Connection]:
    """Yield a connection that holds its lock, and commit unless an error is raised."""
    connection = sqlite3.connect(path, timeout=_ATTEMPT_SECONDS, isolation_level=None)
    with closing(connection) as db:
        # EXTRA also syncs the folder, without which a power cut could undo a commit.
        _when_free(db, path, "PRAGMA synchronous = EXTRA")
        # Only macOS heeds this, and needs it to empty the drive's own cache.
        db.execute("PRAGMA fullfsync = ON")
        _when_free(db, path, "BEGIN IMMEDIATE" if write else "BEGIN")
        _when_free(db, path, "SELECT count(*) FROM sqlite_master")
        # SQLite misses no more than whole pages, and reads zeros for the rest of one.
        (page_bytes,) = db.execute("PRAGMA page_size").fetchone()
        n_whole, rest = divmod(path.stat().st_size, page_bytes)
        if rest and n_whole < db.execute("PRAGMA page_count").fetchone()[0]:
            raise sqlite3.DatabaseError("it was cut short")
        yield db
        _when_free(db, path, "COMMIT")


def _when_free(db: sqlite3.Connection, path: Path, statement: str) -> None:
    """Run a statement as soon as no other process is in its way."""
    start, told = time.monotonic(), False
    while True:
        try:
            db.execute(statement).fetchall()
            return
        except UnicodeDecodeError as error:  # SQLite's message quotes the broken part
            raise sqlite3.DatabaseError("its list of tables cannot be read") from error
        except sqlite3.OperationalError as error:
            waited = time.monotonic() - start
            if (
                error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY
                or waited > _WAIT_SECONDS
            ):
                raise
        if waited > _QUIET_SECONDS and not told:
            told = True
            logging.getLogger("skactiverank").warning(
                "Waiting for another process to finish with %r. Ctrl-C gives up.",
                str(path),
            )
