import pytest

from femgpu.running import memory

FREE = {
    "proc/meminfo": "MemAvailable: 900 kB\nSwapFree: 0 kB\n",
    "proc/self/status": "Name: x\nVmRSS: 100 kB\n",
}
VERSION_1 = {
    "proc/self/cgroup": "4:memory:/job/step\n",
    "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "5000\n",
}
VERSION_2 = {
    "proc/self/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/step/memory.max": "max\n",
    "sys/fs/cgroup/job/memory.max": "7000\n",
}


@pytest.mark.parametrize(("files", "allowed"), [({}, 1024000), (VERSION_1, 5000), (VERSION_2, 7000)])
def test_the_tightest_limit_counts(tmp_path, files, allowed):
    for name, text in (FREE | files).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.host_bytes_allowed(tmp_path) == allowed


def test_a_run_that_cannot_fit_names_its_need(toy, monkeypatch):
    monkeypatch.setattr(memory, "host_bytes_allowed", lambda: 1000)
    with pytest.raises(MemoryError, match=r"20 nodes needs at least .* GB of host memory"):
        toy()
    assert not toy.folder.exists()
