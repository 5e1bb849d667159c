"""`rollbook up`."""

import click


@click.command()
@click.option(
    "--port", type=click.IntRange(1, 65535), metavar="N", help="The API's port on 127.0.0.1.  [default: 7420]"
)
@click.option("--compact", is_flag=True, help="First shrink the search index, which can take minutes.")
def up(port: int | None, compact: bool) -> None:
    """Run a whole node on this machine, until Ctrl-C.

    The first run downloads CouchDB, Garage and Meilisearch, creates the user `admin` and the team
    `default`, and signs this machine in. It records nothing until you install the hook.
    """
    from rollbook.service.local.programs import check_platform

    check_platform()

    from rollbook.service.local.node import run

    run(port, compact=compact)
