"""File formats. A reader lists what its file holds in a Draft, and leaves the checking to make_mesh."""
