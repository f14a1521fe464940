"""`transship-sync`, and `python -m tool`."""

import gc
import sys


def main() -> None:
    gc.disable()  # until the imports are done: they make no garbage, only work for the collector
    if sys.argv[1:] == ["--job"]:
        from tool.engine import child

        child.main()
    else:
        from tool import cli

        cli.main()


if __name__ == "__main__":
    main()
