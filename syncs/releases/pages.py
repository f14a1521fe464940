from syncs.runs.pages import PreviewPage


class CheckPage(PreviewPage):
    label = "Release check"
