"""Times each feature against a real `transship serve` on SQLite, and the longest write in each."""

import os
import tempfile
from pathlib import Path

import click
import django


@click.command(help=__doc__)
@click.option("--images", default=200, type=click.IntRange(20, 2000), show_default=True)
@click.option("--regions", default=1, type=click.IntRange(1, 10), show_default=True)
@click.option("--only", type=click.Choice(["API", "Pages", "Command"]), multiple=True)
def main(images, regions, only):
    with tempfile.TemporaryDirectory(prefix="transship-bench-") as folder:
        os.environ.pop("DATABASE_URL", None)
        os.environ["TRANSSHIP_DATA_DIR"] = f"{folder}/data"
        os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
        django.setup()
        from tests.benchmarks.features.steps import measure

        click.echo("| Feature | Through | Reply, s | Done, s | Longest write, s |")
        click.echo("|---|---|---|---|---|")
        for feature, interface, *seconds in measure(Path(folder), images, regions, only):
            click.echo(f"| {feature} | {interface} | {' | '.join(f'{s:.2f}' for s in seconds)} |")


if __name__ == "__main__":
    main()
