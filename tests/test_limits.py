import subprocess
import sys

import pytest

from tests.benchmarks import jobs


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(
    ("job", "scale"),
    [
        ("vertices", 80_000),
        ("tensors", 200),
        ("transpose", 2_048),
        ("supersteps", 2_000_000),
        ("ipus", 16),
        ("copies", 5_000),
        ("too_large", 3),
    ],
)
def test_a_job_takes_at_most_three_times_its_data_and_100_mb(job, scale):
    # The allocator adds up to 30 MB to some runs and not to others, so the best of three counts.
    usages = (jobs.run(job, scale) for _ in range(3))
    assert any(usage.peak_bytes <= 3 * usage.data_bytes + 100e6 for usage in usages)


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, ipulab; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ipulab.runtime.engine" in loaded
    assert not {"matplotlib", "ipywidgets", "IPython", "numba", "llvmlite"} & set(loaded)
