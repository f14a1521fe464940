"""The tool as the portal's child process: a job on stdin, events on stdout."""

from tool import __version__
from tool.errors import ConfigError
from tool.events import Finished, Log
from tool.lifeline import Lifeline
from tool.printers import print_json


def main() -> int:
    lifeline = Lifeline()
    print_json(Log(f"transship-sync {__version__}"))

    # Imported only now, so that the first line is on the page while these load.
    from tool.checkpoints import Checkpoints
    from tool.engine import run_as_process
    from tool.job import Job

    try:
        job = Job.parse(lifeline.job)
    except ConfigError as error:
        print_json(Finished.refused(error))
        return 1
    finished = run_as_process(job, print_json, Checkpoints(lifeline, print_json).reach)
    return 0 if finished.succeeded else 1
