from portal.jobs.kinds import Job


class ExportJob(Job):
    label = "Export"
    lane = "export"
