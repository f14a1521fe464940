from django.contrib import admin
from django.urls import reverse
from django.utils.html import format_html

from portal.history.admin import SINCE, HistoryAdmin, links_for
from portal.templatetags.portal import badge, moment
from syncs.history.filters import ImageFilter
from syncs.models import ImageResult
from syncs.models.images import Outcome
from syncs.templatetags.formats import digest


@admin.register(ImageResult)
class ImageResultAdmin(HistoryAdmin):
    list_display = ["state", "image", "short_digest", "run_page"]
    list_display_links = ["image"]
    filter_class = ImageFilter
    list_filter = [links_for("outcome", lambda request: Outcome.choices), SINCE]
    search_help_text = "A digest or an image's name, or the beginning of either."

    @admin.display(description="outcome")
    def state(self, image: ImageResult) -> str:
        return badge(image.outcome)

    @admin.display(description="digest")
    def short_digest(self, image: ImageResult) -> str:
        return digest(image.digest)

    @admin.display
    def image(self, image: ImageResult) -> str:
        return format_html("{}<small>from {}</small>", image.destination, image.source)

    @admin.display(description="run")
    def run_page(self, image: ImageResult) -> str:
        url = reverse("run", args=[image.run_id])
        html = '<a href="{}">Run {}</a><small>{}</small>'
        return format_html(html, url, image.run_id, moment(image.at))
