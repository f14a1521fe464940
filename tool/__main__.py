"""The entry point of `transship-sync` and `python -m tool`."""

import gc
import sys


def main() -> None:
    gc.disable()  # until the imports are done: collecting during them only costs time
    if sys.argv[1:] == ["--job"]:
        from tool.engine import child

        child.main()
    else:
        from tool import cli

        cli.main()


if __name__ == "__main__":
    main()
