"""`femgpu bench`."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from femgpu.errors import InputError

app = typer.Typer(
    help="Race the assembly strategies, and time the GPU and the CPU.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Backend = Annotated[str, Option(help="cuda, cpu, or auto: the CPU, and a GPU too if one works.")]
Precision = Annotated[str, Option(help="double, single or all.")]
Threads = Annotated[int | None, Option(help="CPU threads; by default, one a core.")]
Repeats = Annotated[int, Option(help="Timed batches, of which the median is reported.")]
Json = Annotated[Path | None, Option("--json", help="Write all results, with the device and versions, here.")]
Csv = Annotated[Path | None, Option("--csv", help="Write a row for each result here.")]
Plot = Annotated[Path | None, Option(help="Draw the results into this PNG, SVG or PDF file.")]
Progress = Annotated[
    bool | None, Option(help="Print each result on standard error as it comes; by default, on a terminal.")
]
_PICTURES = (".png", ".svg", ".pdf")
_SIZE = re.compile(r"(\d+(?:\.\d+)?(?:e\d\d?)?)([km]?)")
_MULTIPLES = {"": 1, "k": 1e3, "m": 1e6}


def _sizes(text: str) -> list[int]:
    found = [_SIZE.fullmatch(part) for part in text.lower().replace(",", " ").split()]
    if not found or not all(found) or re.search(r"(^|[ ,])0\d", text):
        raise InputError(f"--nodes is {text!r}. Give sizes with commas between them, as in 5000,100k,2M.")
    return [round(float(match[1]) * _MULTIPLES[match[2]]) for match in found if match]


def _bench(benchmark: str, json: Path | None, csv: Path | None, plot: Path | None, **options: Any) -> None:
    for path in filter(None, (json, csv, plot)):
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path}: cannot write there. Name a file in a folder that exists.")
    if plot and plot.suffix.lower() not in _PICTURES:
        raise InputError(f"{plot}: end a picture's name with one of: {', '.join(_PICTURES)}.")
    from femgpu import bench

    if options["progress"] is None:
        options["progress"] = sys.stderr.isatty()
    report = getattr(bench, benchmark)(**options)
    print(report, flush=True)
    for wanted, write in ((json, report.write_json), (csv, report.write_csv), (plot, report.plot)):
        if wanted:
            write(wanted)
    if not report.sound:
        print("error: some results were wrong or failed, and were not timed. See the table.", file=sys.stderr)
        raise typer.Exit(1)


@app.command()
def assembly(
    source: Annotated[
        Path | None, Argument(help="A case (.toml), a script that makes femgpu.Assemblers (.py), or a mesh.")
    ] = None,
    mesh: Annotated[Path | None, Option(help="A mesh to use in place of the case's own.")] = None,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a key of the case.")
    ] = None,
    physics: Annotated[
        list[str] | None, Option(help="With no case: flow-1, flow-2, heat-edge, heat-element, solid.")
    ] = None,
    nodes: Annotated[list[str] | None, Option(help="Sizes of generated meshes, as in 5000,100k,2M.")] = None,
    sweep: Annotated[bool, Option("--sweep", help="Add the sizes 1k, 8k, 64k and 512k.")] = False,
    cell: Annotated[str | None, Option(help="The cells of generated meshes; by default, tetra.")] = None,
    strategy: Annotated[
        list[str] | None, Option(help="color, atomic, gather, gather-stored, tile, auto; by default, all.")
    ] = None,
    ordering: Annotated[
        list[str] | None, Option(help="file, random, rcm, curve; by default, a run's.")
    ] = None,
    steps: Annotated[int, Option(help="The length of run for which to say where a GPU pays.")] = 1000,
    backend: Backend = "auto",
    precision: Precision = "double",
    threads: Threads = None,
    repeats: Repeats = 7,
    json: Json = None,
    csv: Csv = None,
    plot: Plot = None,
    progress: Progress = None,
) -> None:
    """Race the strategies on a case, a mesh, your own kernel, or generated meshes.

    An option that names things takes several, with commas between them, or `all`.
    """
    options = dict(locals())
    from femgpu.bench.racing import SWEEP

    sizes = {size for text in nodes or () for size in _sizes(text)} | set(SWEEP * options.pop("sweep"))
    options |= {"nodes": sorted(sizes), "strategy": strategy or "all", "overrides": overrides or ()}
    _bench("assembly", **options)


@app.command()
def reduce(
    mib: Annotated[
        float | None, Option(help="The array's size; by default 1024 on a GPU, 256 on a CPU.")
    ] = None,
    backend: Backend = "auto",
    precision: Precision = "double",
    threads: Threads = None,
    repeats: Repeats = 7,
    json: Json = None,
    csv: Csv = None,
    plot: Plot = None,
    progress: Progress = None,
) -> None:
    """Race ways to find the least of many numbers."""
    _bench("reduce", **locals())


@app.command()
def vector(
    mib: Annotated[float, Option(help="The size of each array.")] = 256,
    width: Annotated[
        int | None, Option(help="Numbers a thread; by default 32 bytes on a GPU, 1 on a CPU.")
    ] = None,
    backend: Backend = "auto",
    precision: Precision = "double",
    threads: Threads = None,
    repeats: Repeats = 7,
    json: Json = None,
    csv: Csv = None,
    plot: Plot = None,
    progress: Progress = None,
) -> None:
    """Time arithmetic on vectors, and direct and indirect reads, against a copy."""
    _bench("vector", **locals())


@app.command()
def memory(
    mib: Annotated[float, Option(help="The size of each allocation. Managed ones stop at 120.")] = 128,
    backend: Backend = "auto",
    precision: Precision = "double",
    threads: Threads = None,
    repeats: Repeats = 7,
    json: Json = None,
    csv: Csv = None,
    plot: Plot = None,
    progress: Progress = None,
) -> None:
    """Time allocations, transfers, read-backs and launches."""
    _bench("memory", **locals())
