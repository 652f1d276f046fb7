"""Time and memory at the usual size and at ten times that."""

from tests.benchmarks import jobs

SIZES = [
    ("vertices", 80_000, 800_000),
    ("tensors", 40, 400),
    ("supersteps", 200_000, 2_000_000),
    ("ipus", 2, 16),
    ("copies", 2_000, 20_000),
    ("transpose", 1_581, 5_000),
]


def _best(job, scale):
    """The quickest of three: the first use of fresh memory can be slow on a virtual machine."""
    return min(jobs.run(job, scale) for _ in range(3))


def main():
    print("| Job | Sizes | Seconds | Growth | Peak MB | Growth |\n|---|---|---|---|---|---|")
    for job, *sizes in SIZES:
        small, large = (_best(job, size) for size in sizes)
        print(
            f"| {job} | {sizes[0]:,} → {sizes[1]:,} "
            f"| {small.seconds:.2f} → {large.seconds:.2f} | {large.seconds / small.seconds:.1f}x "
            f"| {small.peak_bytes / 1e6:.0f} → {large.peak_bytes / 1e6:.0f} "
            f"| {large.peak_bytes / small.peak_bytes:.1f}x |",
            flush=True,
        )
