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
    """The least of three runs, for each figure."""
    return jobs.Usage(*map(min, *(jobs.run(job, scale) for _ in range(3))))


def _growth(small, large, digits):
    return f"{small:.{digits}f} → {large:.{digits}f} ({large / small:.1f}x)"


def main():
    print("| Job | Sizes | Seconds | Own seconds | Peak MB |\n|---|---|---|---|---|")
    for job, *sizes in SIZES:
        a, b = (_best(job, size) for size in sizes)
        times = f"{_growth(a.seconds, b.seconds, 2)} | {_growth(a.own_seconds, b.own_seconds, 2)}"
        memory = _growth(a.peak_bytes / 1e6, b.peak_bytes / 1e6, 0)
        print(f"| {job} | {sizes[0]:,} → {sizes[1]:,} | {times} | {memory} |", flush=True)
