from portal.jobs.kinds import Job


class PreviewJob(Job):
    label = "Preview"
    lane = "short"


class CheckJob(PreviewJob):
    label = "Release check"
