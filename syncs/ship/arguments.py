"""The command line, and the API's request that it stands for."""

import argparse
import sys
import uuid
from pathlib import Path
from typing import Any

DESCRIPTION = """Starts a sync, prints its output, and exits 0 if it succeeded and 1 if not.
Set TRANSSHIP_URL to the portal's address and TRANSSHIP_TOKEN to an API token."""


def parse(arguments: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    images = options.images
    if options.file:
        try:  # its lines go first, so that an error has the line's own number
            images = [*_read(options.file).splitlines(), *images]
        except (OSError, UnicodeError) as error:
            parser.error(f"{options.file} cannot be read: {error}")
    ways = [images or options.file, options.release, options.plan, options.promote]
    if sum(map(bool, ways)) != 1:
        parser.error("give images, or one of --release, --plan and --promote")
    body = {
        "source_region": options.source,
        "dst_region": _split(options.to),
        "images": images if ways[0] else None,
        "tags": _split(options.tag),
        "plan": options.plan,
        "from_run": options.promote,
        "in_order": options.in_order,
        "timeout": options.timeout,
        "reason": options.reason,
        "dry_run": options.dry_run,
        "taskid": options.key or f"ship-{uuid.uuid4()}",
    }
    if options.release:
        body |= _release("source", options.release)
        body |= _release("dst", options.path) if options.path else {}
    else:
        body["dst_path"] = options.path
    return options, {name: value for name, value in body.items() if value is not None}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("transship ship", description=DESCRIPTION, allow_abbrev=False)
    add = parser.add_argument_group("what to send").add_argument
    add("images", nargs="*", metavar="IMAGE", help="repo:tag, repo:tag@digest, or IMAGE=repo:tag")
    add("--file", help="a list of images; - reads standard input")
    add("--release", metavar="PRODUCT/VERSION", help="the newest build of each repository there")
    add("--tag", action="append", help="with --release: this tag, in place of the newest")
    add("--plan", metavar="NAME", help="a saved plan")
    add("--promote", type=int, metavar="RUN", help="the digests that this run put in --from")
    add = parser.add_argument_group("where").add_argument
    add("--from", dest="source", metavar="REGION")
    add("--to", action="append", metavar="REGION", help="repeat it, or use commas, for several")
    add("--as", dest="path", metavar="PATH", help="another path at the destination")
    add("--in-order", action="store_true", help="the first region before the others")
    add = parser.add_argument
    add("--dry-run", action="store_true", help="only show what would be sent")
    add("--json", action="store_true", help="print the result as JSON, and the output to stderr")
    add("--timeout", type=int, metavar="SECONDS", help="the run's; by default one hour")
    add("--reason", help="or a ticket, for whoever approves the run")
    add("--key", help="the same key again follows the same run, in place of starting another")
    add(
        "--patience",
        type=float,
        default=300,
        metavar="SECONDS",
        help="how long the portal may be away; by default 300",
    )
    return parser


def _read(name: str) -> str:
    content = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    is_utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell redirects
    return content.decode("utf-16" if is_utf16 else "utf-8-sig")


def _split(values: list[str] | None) -> list[str] | None:
    return values and [each.strip() for value in values for each in value.split(",")]


def _release(side: str, path: str) -> dict[str, str]:
    product, _, version = path.strip("/ ").rpartition("/")
    if not product:
        product, version = version, ""
    return {f"{side}_product": product, f"{side}_version": version}
