"""Sends a page's form as a browser would."""

from html.parser import HTMLParser


class _Form(HTMLParser):
    def __init__(self, html, form_id):
        super().__init__()
        self.values, self.unticked, self._id, self._inside, self._open = (
            {},
            {},
            form_id,
            False,
            None,
        )
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        if tag == "form":
            self._inside = given.get("id", "").endswith(self._id)
            if self._inside:
                self.action = given.get("action")
        elif not self._inside or kind == "submit":
            return
        elif tag == "input" and kind in ("checkbox", "radio") and "checked" not in given:
            self.unticked[name] = given.get("value", "on")
        elif tag == "input" and name:
            self._add(name, given.get("value", "on" if kind == "checkbox" else ""))
        elif tag in ("select", "textarea"):
            self._open = name
        elif tag == "option" and ("selected" in given or self._open not in self.values):
            self.values[self._open] = [given["value"]]

    def handle_data(self, text):
        if self._open and self.lasttag == "textarea":
            self._add(self._open, text.removeprefix("\n").replace("\n", "\r\n"))

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None

    def _add(self, name, value):
        self.values.setdefault(name, []).append(value)


def send(client, page, form_id="_form", **changes):
    """`page` is a reply or a URL. True ticks a box, and False unticks it."""
    page = client.get(page) if isinstance(page, str) else page
    form = _Form(page.text, form_id)
    data = form.values | {k: form.unticked[k] if v is True else v for k, v in changes.items()}
    return client.post(
        form.action or page.wsgi_request.get_full_path(),
        {k: v for k, v in data.items() if v is not False},
    )


def url_of(record, view="change"):
    return f"/admin/{record._meta.app_label}/{record._meta.model_name}/{record.pk}/{view}/"
