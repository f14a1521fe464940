"""Fields that take what people really type."""

from typing import Any

from django import forms

from syncs.models import Region, Registry
from syncs.validation import clean_path, tool_errors
from tool.oci.reference import normalize_host


class HostField(forms.CharField):
    def to_python(self, value: Any) -> str:
        text = super().to_python(value)
        with tool_errors():
            return normalize_host(text) if text else ""


class PathField(forms.CharField):
    def to_python(self, value: Any) -> str:
        return clean_path(super().to_python(value) or "")


class ImagesField(forms.CharField):
    """Keeps blank lines at the top, so that an error gives a line's true number."""

    def to_python(self, value: Any) -> str:
        return str(value or "").rstrip()


class RegionField(forms.CharField):
    """A region's name, cleaned to its default registry."""

    def clean(self, value: Any) -> Registry:
        return Region.named(super().clean(value)).default_registry()


class RegionsField(forms.Field):
    def clean(self, value: Any) -> list[Registry]:
        return [RegionField().clean(name) for name in super().clean(value)]
