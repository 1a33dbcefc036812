"""One line that is rewritten while a run lasts. Only a terminal gets it."""

import shutil
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import click
import trio

REFRESH_SECONDS = 0.1
CLEAR = "\r\x1b[K"


@asynccontextmanager
async def showing(describe: Callable[[], str]) -> AsyncIterator[None]:
    async def refresh() -> None:
        try:
            while True:
                line = describe()
                if len(bare := click.unstyle(line)) >= (width := shutil.get_terminal_size()[0]):
                    line = bare[: width - 1]  # A line that wraps cannot be rewritten.
                sys.stderr.write(CLEAR)
                click.echo(line, nl=False, err=True)
                await trio.sleep(REFRESH_SECONDS)
        finally:
            print(CLEAR, end="", file=sys.stderr, flush=True)

    async with trio.open_nursery() as nursery:
        if sys.stderr.isatty():
            nursery.start_soon(refresh)
        yield
        nursery.cancel_scope.cancel()
