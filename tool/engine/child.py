"""The tool as the portal's child process: a job on stdin, events on stdout."""

from typing import NoReturn

from tool import __version__
from tool.errors import ConfigError
from tool.protocol.events import Finished, Log
from tool.protocol.pipe import WorkerPipe
from tool.protocol.printers import print_json


def main() -> NoReturn:
    pipe = WorkerPipe()
    print_json(Log(f"transship-sync {__version__}"))

    # Imported only now, so that the first line is on the page while these load.
    from tool.engine.process import ProcessResult, run_until_stopped
    from tool.protocol.spec import JobSpec

    try:
        result = run_until_stopped(JobSpec.parse(pipe.job), print_json, pipe)
    except ConfigError as error:
        result = ProcessResult(Finished.refused(error))
    if not result.stopped_by:  # with no closing event, the portal takes the job up again
        print_json(result.finished)
    result.exit()
