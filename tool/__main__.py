"""`transship-sync`, and `python -m tool`."""

import gc
import os
import sys


def main() -> None:
    gc.disable()  # until the imports are done: they make no garbage, only work for the collector
    if sys.argv[1:] != ["--job"]:
        sys.exit("Usage: transship-sync --job, with the job on stdin")
    from tool import child

    status = child.main()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # all is written, and taking the interpreter apart is slow


if __name__ == "__main__":
    main()
