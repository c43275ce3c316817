"""Keeps stored files in step with the transaction that refers to them."""

import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.text import slugify

ABANDONED_AFTER_S = 3 * 24 * 3600

_written: ContextVar[list[str]] = ContextVar("written")


@contextmanager
def storing() -> Iterator[None]:
    """A transaction that, if it fails, takes the files saved in it along."""
    written = _written.get([])
    token, before = _written.set(written), len(written)
    with transaction.atomic():
        try:
            yield
        except BaseException:
            # Not when the commit itself fails: it may have gone through, and then the files are needed.
            for key in written[before:]:
                default_storage.delete(key)
            raise
        finally:
            _written.reset(token)


def save(path: Path, folder: str, name: str, is_ours: bool = False) -> str:
    """Copy a file into storage, inside `storing()`, and return its key. One of our own can be linked instead."""
    plain = Path(name)
    key = f"{folder}/{uuid.uuid4().hex}-{slugify(plain.stem)[:80]}.{slugify(plain.suffix)[:10] or 'bin'}"
    _written.get().append(key)
    target = local_path(key)
    target.parent.mkdir(mode=0o700, exist_ok=True)
    if is_ours and path.stat().st_dev == target.parent.stat().st_dev:
        target.hardlink_to(path)
    else:
        with path.open("rb") as source:
            default_storage.save(key, File(source))
    # The row that names the file survives a power cut, so the file must too.
    with local_path(key).open("rb") as copy:
        os.fsync(copy.fileno())
    return key


def local_path(key: str) -> Path:
    return Path(default_storage.path(key))


def delete_on_commit(key: str) -> None:
    transaction.on_commit(lambda: default_storage.delete(key), robust=True)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """On the storage's own disk: /tmp is often small, and what is made there could not be linked into place."""
    parent = Path(settings.MEDIA_ROOT, "scratch")
    parent.mkdir(mode=0o700, exist_ok=True)
    for folder in parent.iterdir():  # left by a killed process
        with suppress(FileNotFoundError):
            if time.time() - folder.stat().st_mtime > ABANDONED_AFTER_S:
                shutil.rmtree(folder, ignore_errors=True)
    return tempfile.TemporaryDirectory(dir=parent)
