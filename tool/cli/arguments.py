"""The command's flags. They use argparse, which is quick to import."""

import argparse
import os
import re

from tool import __version__

USAGE = """%(prog)s [options] SOURCE DESTINATION...
       %(prog)s [options] --config FILE
       %(prog)s [options] --auth FILE --images FILE"""

DESCRIPTION = """Copies container images between registries and OCI directories, digest for digest.

A source is repo (all tags), repo:tag, repo:a,b, repo@digest, repo:/regex/, or prefix/* for
every repository below. oci:PATH is an OCI layout directory. Accounts come from the auth file,
or else from Docker's config.json and its credential helpers."""

EXAMPLES = """examples:
  One image, with all its platforms and signatures, to two registries:
    transship-sync east.example.com/shop/api:1.4 west.example.com/shop/api eu.example.com/shop/api

  A release: the newest tag of every repository under a prefix:
    transship-sync --newest 1 'east.example.com/shop/1.4/*' west.example.com/shop/1.4

  What would the three highest 1.x versions cost, for two platforms?
    transship-sync --dry-run --versions 1.x --highest 3 --platform linux/amd64,linux/arm64 \\
        nginx west.example.com/mirror/nginx

  Across an air gap:
    transship-sync 'east.example.com/shop/1.4/*' oci:/media/usb/shop
    transship-sync 'oci:/media/usb/shop/*' vault.example.com/shop/1.4

  With image-syncer's files:
    transship-sync --auth auth.yaml --images images.yaml

The exit status is 0 only if nothing failed."""


def parse_arguments(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="transship-sync",
        usage=USAGE,
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, 2, 32, 100),
        allow_abbrev=False,
    )
    parser.add_argument("ends", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    for add_group in (_files, _choosing, _copying, _registries, _output):
        add_group(parser)
    # Go programs, and so the scripts written for image-syncer, also spell a switch --force=true.
    words = [
        re.sub(r"^--force=true$", "--force", word) for word in words if word != "--force=false"
    ]
    arguments = parser.parse_intermixed_args(words)
    if len(arguments.ends) == 1:
        parser.error("give at least one destination after the source")
    if not (arguments.ends or arguments.config or arguments.images):
        parser.error("give a source and a destination, or --config, or --images (see --help)")
    return arguments


def _files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("files, in JSON or YAML").add_argument
    add("--config", metavar="FILE", help="one file with auth and images")
    add("--auth", metavar="FILE", help="accounts, by registry or registry/namespace")
    add("--images", metavar="FILE", help="destinations, by source")
    for name, text in (
        ("registry", "for entries with no destination"),
        ("namespace", "for those entries, in place of the source's"),
    ):
        variable = f"DEFAULT_{name.upper()}"
        default = os.environ.get(variable, "")
        add(f"--{name}", metavar="NAME", default=default, help=f"{text} (${variable})")


def _choosing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("choosing (lists take commas, or the flag again)").add_argument
    for flag, value, text in (
        ("--include", "GLOB", "under a prefix, only these repositories"),
        ("--exclude", "GLOB", "under a prefix, not these repositories"),
        ("--tags", "GLOB", "only these tags: names, or patterns such as 1.*"),
        ("--exclude-tags", "GLOB", "not these tags"),
        ("--platform", "OS/ARCH", "only these platforms, such as linux/arm/v7"),
        ("--os", "OS[:VERSION]", "only these operating systems"),
        ("--arch", "ARCH[:VARIANT]", "only these architectures"),
    ):
        add(flag, metavar=value, help=text, type=_list, action="extend", default=[])
    add("--regex", metavar="REGEX", help="only tags in which this is found")
    add("--versions", metavar="RANGE", help="only versions in a range, such as '>=1.2 <2'")
    add("--highest", metavar="N", type=_positive, help="only the N highest versions")
    add("--newest", metavar="N", type=_positive, help="only the N images built last")


def _copying(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("copying").add_argument
    for flag, text in (
        ("--dry-run", "write nothing; show what is new, changed or unchanged"),
        ("--no-overwrite", "fail an image rather than move a tag that points elsewhere"),
        ("--no-referrers", "leave out signatures, SBOMs and attestations that refer to it"),
        ("--no-index", "send the one chosen platform as a plain image, with no index"),
        ("--deep", "check every manifest and blob at the destination; repair holes"),
        ("--force", "write manifests even where nothing changed"),
    ):
        add(flag, action="store_true", help=text)
    add(
        "--signed-by",
        metavar="FILE",
        help="write only images that cosign signed with a public key in this file; repeatable",
        action="append",
        default=[],
    )
    add(
        "--cache",
        metavar="DIR",
        help="where to remember blobs (~/.cache/transship); '' for nowhere",
    )


def _registries(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("registries").add_argument
    for flag, text in (
        ("--plain-http", "these hosts speak HTTP without TLS"),
        ("--insecure", "these hosts may use unverified TLS or plain HTTP"),
    ):
        add(flag, metavar="HOST", help=text, type=_list, action="extend", default=[])
    add("--ca-file", metavar="FILE", help="more certificate authorities to trust")
    add("-p", "--proc", "--connections", metavar="N", type=_positive, help="connections a registry")
    add("--bandwidth", metavar="SIZE", help="bytes a second for each registry, such as 20MB")
    add("--chunk-size", metavar="SIZE", help="upload in chunks, for a proxy that caps bodies")
    add("-r", "--retries", metavar="N", help="for each request that can still succeed (3)")
    add("--idle-timeout", metavar="SECONDS", help="give up a connection that is silent (30)")


def _output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print events, one JSON object a line")
    add("--log", metavar="FILE", help="append the output to a file; print only failures and totals")
    add("--output-success-images", metavar="FILE", help="write a map of source to destinations")
    add(
        "--output-images-format", choices=("json", "yaml"), default="yaml", help="its format (yaml)"
    )


def _list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _positive(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
