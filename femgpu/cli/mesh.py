"""femgpu mesh: info, generate, refine and convert."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from femgpu.errors import InputError

if TYPE_CHECKING:
    from femgpu.mesh import Mesh

app = typer.Typer(help="Inspect, generate, refine and convert meshes.", no_args_is_help=True)

Number = TypeVar("Number", int, float)
Source = Annotated[Path, typer.Argument(metavar="MESH", help="A mesh in any format that femgpu reads.")]
Target = Annotated[
    Path, typer.Argument(help="The file to write: .msh, .su2, .inp, .vtu, .vtk, .xdmf or .med.")
]
Binary = Annotated[bool, typer.Option("--binary", help="Write a binary .msh file.")]
Version = Annotated[str | None, typer.Option("--msh-version", help="4.1 (the default) or 2.2.")]


@app.command()
def info(mesh: Source, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Check a mesh and show its sizes, groups, valence, colors and quality."""
    from femgpu.mesh import read_mesh
    from femgpu.topology.report import describe_mesh

    report = describe_mesh(read_mesh(mesh))
    print(
        json.dumps(report, indent=2)
        if as_json
        else "\n".join(f"{key:<17}{text}" for key, text in _rows(report))
    )


@app.command()
def generate(
    output: Target,
    shape: Annotated[str, typer.Option(help="Squares or cubes along each axis: 40,20 or 32,32,32.")],
    size: Annotated[str | None, typer.Option(help="Lengths, such as 2,1. Each is 1 by default.")] = None,
    origin: Annotated[str | None, typer.Option(help="The lowest corner. Zero by default.")] = None,
    cell: Annotated[
        str | None,
        typer.Option(
            help="triangle (default), quad or mixed; in 3-D, tetra (default), hexahedron, wedge, "
            "pyramid or mixed."
        ),
    ] = None,
    irregular: Annotated[
        bool, typer.Option("--irregular", help="Move nodes and choose diagonals at random.")
    ] = False,
    seed: Annotated[int, typer.Option(help="The seed of an irregular mesh.")] = 0,
    binary: Binary = False,
    version: Version = None,
) -> None:
    """Make a rectangle or box with the boundaries xmin, xmax, ymin, ymax, zmin and zmax."""
    import femgpu.mesh

    counts = _numbers("--shape", shape, int)
    lengths = None if size is None else _numbers("--size", size, float)
    corner = None if origin is None else _numbers("--origin", origin, float)
    _save(
        lambda: femgpu.mesh.generate(counts, lengths, cell, irregular, seed, corner), output, binary, version
    )


@app.command()
def refine(
    mesh: Source,
    output: Target,
    times: Annotated[int, typer.Option(help="How many times to halve every edge.")] = 1,
    binary: Binary = False,
    version: Version = None,
) -> None:
    """Halve every edge, keeping the groups."""
    import femgpu.mesh

    _save(lambda: femgpu.mesh.refine(femgpu.mesh.read_mesh(mesh), times), output, binary, version)


@app.command()
def convert(mesh: Source, output: Target, binary: Binary = False, version: Version = None) -> None:
    """Write a mesh in another format, keeping the groups."""
    from femgpu.mesh import read_mesh

    _save(lambda: read_mesh(mesh), output, binary, version)


def _numbers(option: str, text: str, kind: Callable[[str], Number]) -> list[Number]:
    try:
        return [kind(word) for word in re.split(r"\s*[,xX]\s*|\s+", text.strip())]
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{option} is {text!r}. Give two or three {wanted}, such as 40,20.") from None


def _save(make: Callable[[], "Mesh"], output: Path, binary: bool, version: str | None) -> None:
    from femgpu.mesh.writing import check_destination, write_mesh

    check_destination(output, binary, version)
    mesh = make()
    write_mesh(mesh, output, binary=binary, version=version)
    print(f"Wrote {output}: {len(mesh.points):,} nodes, {sum(map(len, mesh.cells.values())):,} cells")


def _rows(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    def listed(title: str, counts: dict[str, int], unit: str = "") -> Iterator[tuple[str, str]]:
        for index, (name, count) in enumerate(counts.items()):
            yield "" if index else title, f"{name if name.isprintable() else repr(name)}: {count:,}{unit}"

    def spread(figures: dict[str, float]) -> str:
        return "{min:.4g} to {max:.4g}, mean {mean:.4g}".format(**figures)

    measure, quality = "area" if report["dimension"] == 2 else "volume", report["quality"]
    yield "dimension", str(report["dimension"])
    yield "nodes", f"{report['nodes']:,}"
    yield "edges", f"{report['edges']:,}"
    yield from listed("cells", report["cells"])
    yield measure, f"{report['measure']:.10g}"
    yield (
        "bounds",
        ", ".join(
            f"{axis} {low:.6g} to {high:.6g}"
            for axis, low, high in zip("xyz", *report["bounds"], strict=False)
        ),
    )
    yield (
        "exterior faces",
        f"{report['exterior_faces']:,}, of which {report['unnamed_exterior_faces']:,} are in no boundary",
    )
    yield from listed("boundaries", report["boundaries"], " faces")
    yield from listed("regions", report["regions"], " cells")
    yield from listed("node sets", report["node_sets"], " nodes")
    yield "valence", spread(report["valence"])
    yield from listed("colors", report["colors"])
    yield f"cell {measure}", spread(quality["measure"])
    yield "edge ratio", spread(quality["edge_ratio"])
    yield "scaled Jacobian", f"{spread(quality['scaled_jacobian'])}; worst in cell {quality['worst_cell']}"
