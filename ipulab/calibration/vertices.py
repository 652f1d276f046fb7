"""The vertices of the published workloads, written as plainly as their originals."""

from ipulab import Input, MultiVertex, Output, Vector, Vertex
from ipulab.intrinsics import num_workers


class RowProduct(Vertex):
    a: Input[Vector[float]]
    b: Input[Vector[float]]
    out: Output[float]

    def compute(self) -> None:
        total = 0.0
        for i in range(len(self.a)):
            total += self.a[i] * self.b[i]
        self.out = total


class RowSum(Vertex):
    a: Input[Vector[float]]
    out: Output[float]

    def compute(self) -> None:
        total = 0.0
        for i in range(len(self.a)):
            total += self.a[i]
        self.out = total


class PiIntegral(Vertex):
    steps: int
    width: float
    out: Output[float]

    def compute(self) -> None:
        total = 0.0
        for j in range(1, self.steps + 1):
            x = (j - 0.5) * self.width
            total += 4.0 / (1.0 + x * x)
        self.out = total


class RowRotation(MultiVertex):
    x: Input[Vector[float]]
    y: Input[Vector[float]]
    new_x: Output[Vector[float]]
    new_y: Output[Vector[float]]
    cosine: float
    sine: float

    def compute(self, worker_id: int) -> None:
        for i in range(worker_id, len(self.x), num_workers()):
            x, y = self.x[i], self.y[i]
            self.new_x[i] = self.cosine * x - self.sine * y
            self.new_y[i] = self.sine * x + self.cosine * y
