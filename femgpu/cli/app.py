"""The commands, gathered."""

from typing import Annotated

import typer

import femgpu
from femgpu.cli import bench, doctor, init, mesh, plot, run, sweep

app = typer.Typer(
    help=femgpu.__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(sweep.sweep)
app.command()(init.init)
app.add_typer(mesh.app, name="mesh")
app.add_typer(bench.app, name="bench")
app.command()(plot.plot)
app.command()(doctor.doctor)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"femgpu {femgpu.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
