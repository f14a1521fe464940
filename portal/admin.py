"""The admin site's own settings."""

from django.contrib import admin

from portal.accounts import admin as accounts  # noqa: F401 (it registers itself)

admin.site.site_header = admin.site.site_title = "Transship"
admin.site.index_title = "Administration"
admin.site.enable_nav_sidebar = False
