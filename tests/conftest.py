import pytest

from femgpu.backends import diagnose_gpu


def pytest_collection_modifyitems(items):
    wanting = [item for item in items if item.get_closest_marker("gpu")]
    if wanting and not (report := diagnose_gpu()).usable:
        for item in wanting:
            item.add_marker(pytest.mark.skip(reason=report.problem))
