"""`femgpu run`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import femgpu
from femgpu.cli import PROCESS_START, options

if TYPE_CHECKING:
    from femgpu.output.result import Result

_MOST_LINES = 12


def _print_results(result: "Result") -> None:
    from femgpu.output.report import as_text

    named = [*result.summary["boundaries"].items(), *result.summary["probes"].items()][:_MOST_LINES]
    for name, values in named:
        print(f"  {name}: " + "  ".join(f"{key} {as_text(value)}" for key, value in values.items()))
    seconds = result.summary["seconds"]
    print(
        f"{seconds['total']:.1f} s in all, {seconds['solve']:.1f} s solving. Results are in {result.folder}"
    )


def run(
    case: options.Case,
    strategy: options.Strategy = "auto",
    backend: options.Backend = "auto",
    precision: options.Precision = "double",
    threads: options.Threads = None,
    mesh: options.Mesh = None,
    overrides: options.Overrides = None,
    output: Annotated[Path | None, Option(help="The output folder; by default, CASE.out.")] = None,
    restart: Annotated[bool, Option("--restart", help="Go on from the checkpoint in that folder.")] = False,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Run a case."""
    try:
        result = femgpu.run(
            case,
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
            process_start=PROCESS_START,
        )
    except femgpu.Interrupted as stop:
        if (result := stop.result) is None:
            print(stop, file=sys.stderr)
            raise Exit(128 + stop.cause) from None
    if result.exit_code:
        print(f"{case}: {result.message} Results are in {result.folder}", file=sys.stderr)
    elif not quiet:
        print(result.message)
        _print_results(result)
    raise Exit(result.exit_code)
