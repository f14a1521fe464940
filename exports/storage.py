from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def storage_errors() -> Iterator[None]:
    """Each storage backend has exceptions of its own. This raises them as a disk would."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise OSError(f"the storage failed ({error})") from error
