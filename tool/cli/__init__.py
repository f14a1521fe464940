"""The command line. It builds a job from flags and files, and runs it."""

import sys
from typing import NoReturn

from tool.cli.arguments import parse_arguments


def main() -> NoReturn:
    arguments = parse_arguments(sys.argv[1:])

    # Imported only now, so that --help is quick.
    from tool.cli.jobs import job_from
    from tool.cli.output import Output
    from tool.engine.process import ProcessResult, run_until_stopped
    from tool.errors import ConfigError
    from tool.protocol.events import Finished, Log

    output = Output(arguments)
    try:
        warnings: list[str] = []
        job = job_from(arguments, warnings.append)
        output.open()
        for warning in warnings:
            output.emit(Log(warning, "warning"))
        result = run_until_stopped(job, output.emit)
    except ConfigError as error:
        result = ProcessResult(Finished.refused(error))
    output.finish(result.finished)
    result.exit()
