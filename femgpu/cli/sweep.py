"""`femgpu sweep`."""

import math
import sys
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import femgpu
from femgpu.cli import options
from femgpu.errors import InputError


def _numbers(option: str, text: str) -> Iterator[float]:
    """Decimal steps land on the numbers that were meant, as 0.1:0.3:0.1 does on 0.3."""
    for item in text.split(","):
        try:
            first, *rest = map(Decimal, item.split(":"))
            last, step = rest or (first, Decimal(1))
            count = math.floor((last - first) / step) + 1 if math.isfinite(last) else 0
        except (ArithmeticError, ValueError):
            count = 0
        if count < 1:
            raise InputError(
                f"{option} has {item!r}. Give numbers with commas between, as 0,2,5, or FIRST:LAST:STEP, "
                "as 0:8:2, with a step that leads from the first to the last."
            )
        yield from (float(first + n * step) for n in range(count))


def sweep(
    case: options.Case,
    angles: Annotated[str | None, Option(help="Angles of attack in degrees, as 0,2,5 or 0:8:2.")] = None,
    machs: Annotated[str | None, Option(help="Mach numbers, likewise.")] = None,
    strategy: options.Strategy = "auto",
    backend: options.Backend = "auto",
    precision: options.Precision = "double",
    threads: options.Threads = None,
    mesh: options.Mesh = None,
    overrides: options.Overrides = None,
    output: Annotated[Path | None, Option(help="The output folder; by default, CASE.sweep.out.")] = None,
    restart: Annotated[bool, Option("--restart", help="Go on from the points in that folder.")] = False,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Solve a steady flow at several angles of attack or Mach numbers, and give the polar."""
    if angles is None and machs is None:
        raise InputError("Say what to sweep, with --angles, --machs or both, as in --angles 0:8:2.")
    try:
        polar = femgpu.sweep(
            case,
            angles=None if angles is None else _numbers("--angles", angles),
            machs=None if machs is None else _numbers("--machs", machs),
            strategy=strategy,
            backend=backend,
            precision=precision,
            threads=threads,
            mesh=mesh,
            overrides=overrides or (),
            output=output,
            restart=restart,
            overwrite=overwrite,
            progress=not quiet,
        )
    except femgpu.Interrupted as stop:
        print(f"{case}: stopped by {stop.cause.name}. Go on with --restart.", file=sys.stderr)
        raise Exit(128 + stop.cause) from None
    if polar.failures:
        names = ", ".join(row["folder"] for row in polar.failures)
        print(f"{case}: no convergence in {names}. Results are in {polar.folder}", file=sys.stderr)
        raise Exit(3)
    if polar.rows and not quiet:
        print(f"The polar is in {polar.folder}")
