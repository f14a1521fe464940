from portal.jobs.models import TaskRun


def announce(run: TaskRun) -> None:
    pass
