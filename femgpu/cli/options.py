"""What `femgpu run` and `femgpu sweep` both take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Case = Annotated[Path, Argument(help="The case file, in TOML.")]
Strategy = Annotated[str, Option(help="auto, color, atomic, gather, gather-stored or tile.")]
Backend = Annotated[str, Option(help="auto, cuda or cpu.")]
Precision = Annotated[str, Option(help="double or single.")]
Threads = Annotated[int | None, Option(help="CPU threads; by default, one a core.")]
Mesh = Annotated[Path | None, Option(help="A mesh to use in place of the case's own.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key, as in flow.mach=0.5.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Delete earlier results, not keep them.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")]
