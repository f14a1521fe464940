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

    # Imported late, so that the portal shows the first line while these load.
    from tool.engine.process import ProcessResult, run_until_stopped
    from tool.protocol.spec import JobSpec

    try:
        result = run_until_stopped(JobSpec.parse(pipe.job), print_json, pipe)
    except ConfigError as error:
        result = ProcessResult(Finished.refused(error))
    if not result.stopped_by:  # without a `finished` event, the portal resumes the job
        print_json(result.finished)
    result.exit()
