"""The `transship` command."""

import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    os.umask(0o077)  # the database holds sessions and hashes, whatever its folder's mode is
    # Not setdefault: another project's settings in the shell must not be picked up.
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
    execute_from_command_line(["transship", *sys.argv[1:]])


if __name__ == "__main__":
    main()
