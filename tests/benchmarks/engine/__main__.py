"""The benchmarks' command line and their report."""

from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

import click
import pytest

from tests.benchmarks.engine.bench import Measurement, measure
from tests.benchmarks.engine.contenders import Transship
from tests.benchmarks.engine.long_link import LONG_LINK, LONG_LINK_UNTUNED
from tests.benchmarks.engine.untuned import UNTUNED
from tests.benchmarks.engine.workloads import WORKLOADS

OVERALL_TARGET = 2
MIB = 1 << 20
GROUPS = {  # by --long-link and --untuned
    (False, False): WORKLOADS,
    (False, True): UNTUNED,
    (True, False): LONG_LINK,
    (True, True): LONG_LINK_UNTUNED,
}
BY_NAME = {workload.name: workload for group in GROUPS.values() for workload in group}
ROW = "  {:<22}{:>9}{:>15}{:>9}{:>10}{:>11}{:>13}{:>10}{:>10}"
HEADINGS = ("time", "range", "CPU", "memory", "on link", "connections", "requests", "sign-ins")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BY_NAME)))
@click.option("--runs", default=3, type=click.IntRange(min=1), show_default=True)
@click.option("--long-link", is_flag=True, help="Run the workloads with slow connections.")
@click.option("--untuned", is_flag=True, help="Run the shapes that were not tuned to.")
@click.option("--only", type=click.Choice(["ours", "peer"]), help="Run one side alone.")
@click.option(
    "--at-once",
    type=click.IntRange(min=1),
    multiple=True,
    help="Try the peers at this concurrency too. Repeat it for a sweep.",
)
@click.option(
    "--scratch",
    default="/dev/shm",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    show_default=True,
    help="Where the registries store: a tmpfs with 2 GB free.",
)
def main(names, runs, long_link, untuned, only, at_once, scratch):
    """Time transship-sync beside the best peer, on the named workloads or on the main eight.

    Figures are medians, but memory is the peak of the largest process in any run. A far
    registry is 60 ms away at 50 MB/s; "on link" and "connections" count only traffic to those.
    The long link has 150 ms round trips and carries 4 MB/s on each connection.
    """
    ratios = []
    workloads = [BY_NAME[name] for name in names] or GROUPS[long_link, untuned]
    for workload in workloads:
        click.echo(f"{workload.name}: {workload.summary}\n{ROW.format('', *HEADINGS)}")
        ours = [] if only == "peer" else [Transship()]
        peers = [] if only == "ours" else swept(workload.peers, at_once)
        seconds = race(workload, [*ours, *peers], runs, scratch)
        if ours and peers:
            ratios.append(min(seconds[1:]) / seconds[0])
            click.echo(f"  {verdict(ratios[-1], workload.target)}\n")
    if ratios and workloads == WORKLOADS:
        click.echo(f"Geometric mean: {verdict(geometric_mean(ratios), OVERALL_TARGET)}")
    elif len(ratios) > 1:
        click.echo(f"Geometric mean of these: {geometric_mean(ratios):.2f}x")


def swept(peers, at_once):
    variants = (replace(peer, at_once=n) for peer in peers for n in (peer.at_once, *at_once))
    return list(dict.fromkeys(variants))


def race(workload, contenders, runs, scratch):
    """Print a row for each contender, and return their median times."""
    results = {contender: [] for contender in contenders}
    # In turns, so that a busy spell on the machine is not all one side's.
    for contender in [*contenders] * runs:
        try:
            results[contender].append(measure(workload, contender, scratch))
        except (AssertionError, pytest.skip.Exception) as error:
            raise click.ClickException(f"{contender.name}: {error}") from error
    for contender, measurements in results.items():
        click.echo(row(contender.name, measurements))
        if limit := workload.max_link_bytes:
            met = all(run.link_bytes <= limit for run in measurements)
            click.echo(f"  target {limit / 1e6:.1f} MB on the link {'met' if met else 'MISSED'}")
    return [median(run.seconds for run in measurements) for measurements in results.values()]


def row(name, measurements):
    middle = Measurement(*map(median, zip(*measurements, strict=True)))
    times = [run.seconds for run in measurements]
    return ROW.format(
        name,
        f"{middle.seconds:.2f} s",
        f"{min(times):.2f}-{max(times):.2f} s",
        f"{middle.cpu_seconds:.2f} s",
        f"{max(run.peak_memory for run in measurements) / MIB:.0f} MiB",
        f"{middle.link_bytes / 1e6:.1f} MB",
        *map(round, (middle.connections, middle.requests, middle.sign_ins)),
    )


def verdict(ratio, target):
    return (
        f"{ratio:.2f}x the peer's speed; target {target}x {'met' if ratio >= target else 'MISSED'}"
    )


if __name__ == "__main__":
    main()
