"""Storages with the faults that a disk or a bucket can have."""

import errno
import os
import signal
import threading

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage


class HalfWay(FileSystemStorage):
    """Stores the start of the first attempt's file, and then has its fault."""

    def __init__(self, fault):
        super().__init__()
        self._fault = fault

    def _save(self, name, content):
        if "-1." not in name:
            return super()._save(name, content)
        super()._save(name, ContentFile(content.read(10)))
        if self._fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self._fault == "stuck":
            threading.Event().wait()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def with_fault(fault):
    return {
        "TRANSSHIP_STORAGE": f"{__name__}.HalfWay",
        "TRANSSHIP_STORAGE_OPTIONS": f'{{"fault": "{fault}"}}',
    }
