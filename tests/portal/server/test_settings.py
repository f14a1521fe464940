import re

from tests.site.server import ROOT


def test_the_docs_list_every_setting():
    name = r"TRANSSHIP_[A-Z_]+|DATABASE_URL|SECRET_KEY"
    read = set(re.findall(f'"({name})"', (ROOT / "portal/settings.py").read_text()))
    listed = set(re.findall(rf"^\| `({name})`", (ROOT / "docs/settings.md").read_text(), re.M))
    assert read == listed
