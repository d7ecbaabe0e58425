"""`femgpu init`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import femgpu


def init(
    mesh: Annotated[Path, Argument(help="The mesh file.")],
    physics: Annotated[str, Option(help="flow, solid or heat.")],
    output: Annotated[Path | None, Option(help="A new file to write; by default, print the case.")] = None,
) -> None:
    """Write a commented case that names a mesh's own groups."""
    named = os.path.relpath(mesh.resolve(), output.parent.resolve()) if output else str(mesh)
    text = femgpu.starter_case(femgpu.read_mesh(mesh), named, physics).encode(errors="replace")
    if output is None:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # as TOML must be
        print(text.decode(), end="")
        return
    try:
        with output.open("xb") as file:
            file.write(text)
    except OSError as error:
        raise femgpu.InputError(
            f"{output}: cannot write it: {error.strerror}. Give another --output."
        ) from None
    print(f"Wrote {output}. Check its boundary conditions, then start it with `femgpu run`.")
