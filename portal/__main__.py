"""The `transship` command."""

import os
import sys
from importlib import import_module
from importlib.metadata import version

OUR_APPS = ("portal", "syncs", "exports")
SHIP = "syncs.ship.command"  # no command of Django's: it runs without settings or a data directory
BORROWED = {  # the other commands of Django and its apps are for developers
    "axes_reset_username": "Ends a user's wait after failed sign-ins.",
    "changepassword": "Sets a user's password.",
    "createsuperuser": "Creates an administrator.",
}


def main() -> None:
    os.umask(0o077)  # the database holds sessions and hashes, whatever its folder's mode is
    # Not setdefault: another project's settings in the shell must not be picked up.
    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
    match sys.argv[1:]:
        case ["--version" | "version"] | [_, "--version"]:
            print(f"transship {version('transship')}")
        case [] | ["help" | "--help" | "-h"]:
            print(_usage())
        case ["ship", *arguments]:
            sys.exit(import_module(SHIP).main(arguments))
        case ["help", "ship"]:
            import_module(SHIP).main(["--help"])
        case arguments:
            from django.core.management import execute_from_command_line

            execute_from_command_line(["transship", *arguments])


def _usage() -> str:
    import django
    from django.core.management import get_commands, load_command_class

    django.setup()
    ours = {name: app for name, app in get_commands().items() if app in OUR_APPS}
    commands = {name: load_command_class(app, name).help for name, app in ours.items()} | BORROWED
    commands["ship"] = "Starts a sync from a pipeline, through the API, and follows it."
    lines = [f"  {name:21}{text}" for name, text in sorted(commands.items())]
    return "\n".join(["usage: transship COMMAND", "", *lines, "", "More: transship help COMMAND"])


if __name__ == "__main__":
    main()
