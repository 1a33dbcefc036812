"""Install PostgreSQL from conda-forge: `python -m ...download MAJOR PREFIX`.

This is a program of its own so that the solver's memory and asyncio stay out of the hub.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import rattler


async def install(major: str, prefix: Path) -> None:
    # The scratch directory is beside the prefix, so that its files are linked and not copied.
    with tempfile.TemporaryDirectory(dir=prefix.parent, prefix="download-") as scratch:
        records = await rattler.solve(
            ["conda-forge"],
            [f"postgresql {major}.*"],
            gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, cache_dir=Path(scratch, "packages"), show_progress=False
        )


if __name__ == "__main__":
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2])))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(str(error))
