"""Copies the data directory while it is being written to."""

import os
import shutil
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from django.conf import settings
from django.db import connection

NOT_COPIED = ("*.sqlite3*", "*.lock")  # at the top only: further down, names are users' own
DRAFTS = ".draft-*"  # files that are being written, and get their real name when they are whole

Copies = dict[tuple[int, ...], Path]  # of the files that have several names


def back_up(folder: Path) -> None:
    """Makes the folder. If the backup fails, nothing is left that could be taken for one."""
    folder.mkdir(mode=0o700, parents=True)
    try:
        # The database goes first, so that every file that it names is in the copy.
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(folder / "transship.sqlite3")])
        _copy_folder(settings.DATA_DIR, folder, {}, NOT_COPIED)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _copy_folder(source: Path, target: Path, copies: Copies, skip: tuple[str, ...] = ()) -> None:
    def entries() -> list[Path]:
        unwanted = (DRAFTS, *skip)
        return [p for p in source.iterdir() if not any(fnmatch(p.name, glob) for glob in unwanted)]

    target.mkdir(mode=0o700, exist_ok=True)
    # Files before folders are even listed: what a layout's index names was written before it, in
    # the folders below, and never changes.
    for file in filter(Path.is_file, entries()):
        _copy_file(file, target / file.name, copies)
    for folder in filter(Path.is_dir, entries()):
        _copy_folder(folder, target / folder.name, copies)


def _copy_file(source: Path, target: Path, copies: Copies) -> None:
    try:
        original = source.open("rb")
    except FileNotFoundError:  # such as an export that has just expired
        return
    with original:
        status = os.fstat(original.fileno())
        identity = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        if identity in copies:
            with suppress(OSError):  # not every file system has hard links
                target.hardlink_to(copies[identity])
                return
        with target.open("xb") as copy:
            os.fchmod(copy.fileno(), status.st_mode & 0o777)
            shutil.copyfileobj(original, copy)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    if status.st_nlink > 1:
        copies[identity] = target
