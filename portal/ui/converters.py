from django.urls import register_converter
from django.urls.converters import IntConverter


class IdConverter(IntConverter):
    """`<id:name>` in a URL: a number that a database can hold."""

    regex = "[0-9]{1,18}"


register_converter(IdConverter, "id")
