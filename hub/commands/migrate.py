"""`patchdiff migrate`."""

import click

from patchdiff_hub.hub import options
from patchdiff_hub.hub.home import Home


@click.command()
@options.database_url
@options.home
def command(database_url: str | None, home: Home) -> None:
    """Bring a database's schema up to date.

    A hub never migrates your own PostgreSQL unasked, so run this before its first start and after
    an upgrade. It is safe to run again, and on several machines at once. Without --database-url it
    migrates the home's database.
    """
    from patchdiff_hub.storage import postgres, schema

    address = home.running()
    if url := database_url or (address and address.database_url):
        applied = schema.migrate(url)
    else:
        with home.lock(), postgres.embedded(home.path) as server:
            applied = schema.migrate(server.url)
    for name in applied:
        click.echo(f"Applied {name}.")
    click.echo("The database is up to date.")
