"""The child process of an export."""

import os
import sys

import django

from tool.protocol.events import Log
from tool.protocol.pipe import WorkerPipe
from tool.protocol.printers import print_json

if __name__ == "__main__":
    job = WorkerPipe().job
    print_json(Log("Finding the rows."))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    django.setup()
    from exports.writing import attempt

    sys.exit(attempt(job["export"], job["files"]))
