from django.contrib import admin
from django.urls import reverse
from django.utils.html import format_html

from portal.admin import HistoryAdmin
from portal.templatetags.portal import badge, moment
from syncs.models import ImageResult
from syncs.templatetags.formats import digest, size


@admin.register(ImageResult)
class ImageResultAdmin(HistoryAdmin):
    list_display = ["destination", "result", "source", "short_digest", "sent", "time", "run_page"]
    list_filter = ["outcome", "at"]
    search_fields = ["destination", "source", "digest"]
    search_help_text = "Part of an image's name, or of its digest."

    @admin.display(description="outcome")
    def result(self, image: ImageResult) -> str:
        return badge(image.outcome)

    @admin.display(description="digest")
    def short_digest(self, image: ImageResult) -> str:
        return digest(image.digest)

    @admin.display
    def sent(self, image: ImageResult) -> str:
        return size(image.bytes_sent)

    @admin.display
    def time(self, image: ImageResult) -> str:
        return moment(image.at)

    @admin.display(description="run")
    def run_page(self, image: ImageResult) -> str:
        return format_html('<a href="{}">{}</a>', reverse("run", args=[image.run_id]), image.run_id)
