"""Salome's MED, through meshio. Each cell or node is in one family, and a family is in any number of groups."""

from pathlib import Path

import numpy as np

from femgpu.mesh.formats.draft import Block, Draft, by_label
from femgpu.mesh.formats.foreign import Converted, guarded, meshio


def read(path: Path) -> Draft:
    with guarded("MED"):
        mesh = meshio().med.read(path)
        converted = Converted(mesh, first_id=1)
        draft = converted.draft
        labels = converted.by_block(mesh.cell_data["cell_tags"]) if "cell_tags" in mesh.cell_data else []
        for block, families in zip(draft.blocks, labels, strict=False):
            for family, members in by_label(families).items():
                for name in mesh.cell_tags.get(family, ()):
                    block.include(name.strip(), members)
        if "point_tags" in mesh.point_data:
            nodes = Block("vertex", np.arange(len(draft.points))[:, None], draft.node_ids)
            for family, members in by_label(mesh.point_data["point_tags"]).items():
                for name in mesh.point_tags.get(family, ()):
                    nodes.include(name.strip(), members)
            draft.blocks.append(nodes)
    return draft
