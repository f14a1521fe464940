from portal.jobs.pages import RunPage


class InspectPage(RunPage):
    label = "Connection test"
    permission = "syncs.view_registry"
