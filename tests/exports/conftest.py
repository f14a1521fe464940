import shutil

import pytest
from django.conf import settings


@pytest.fixture
def stored():
    """`stored()` names all that is in the storage, which starts empty."""
    shutil.rmtree(settings.MEDIA_ROOT, ignore_errors=True)
    return lambda: sorted(path.name for path in settings.MEDIA_ROOT.glob("*"))
