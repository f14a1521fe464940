"""The real settings, on a scratch data directory. Nothing of the shell's configuration gets in."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("TRANSSHIP_", "DATABASE_URL", "SECRET_KEY")):
        del os.environ[name]
os.environ["TRANSSHIP_DATA_DIR"] = tempfile.mkdtemp(prefix="transship-test-")
os.environ["TRANSSHIP_RETRY_SECONDS"] = "0"  # a failed sync ends at once, in servers too
atexit.register(shutil.rmtree, os.environ["TRANSSHIP_DATA_DIR"], ignore_errors=True)
if os.environ.get("TEST_DATABASE") == "postgresql":  # tests/site/fixtures.py starts the server
    os.environ["DATABASE_URL"] = "postgres://postgres@127.0.0.1/transship"

from tests.site.settings import *  # noqa: E402, F403
from tests.site.settings import DATA_DIR, DATABASES  # noqa: E402

if "DATABASE_URL" not in os.environ:  # a real file, which the servers that tests start can share
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
