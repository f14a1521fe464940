from portal.jobs.kinds import Job


class NoticeJob(Job):
    label = "Notice"
    lane = "short"
