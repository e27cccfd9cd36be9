"""The geometry of a session's chart. Its size is bounded, however long the session."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass

from seamtap.report.navigation import Point

_MOST_COLUMNS, _FEWEST_COLUMNS = 80, 10


@dataclass(frozen=True, slots=True)
class Column:
    number: int  # of its call in the session
    point: Point
    context: int
    missed: bool


@dataclass(frozen=True, slots=True)
class Chart:
    columns: list[Column]
    width: int
    calls_a_column: int
    most_context: int
    most_cost: float

    def context_paths(self) -> Iterator[tuple[str, str]]:
        """Yields each layer's class and outline. A later layer is lower, and covers the foot of those before it."""
        yield "fresh", self._bars((each.context for each in self.columns), self.most_context)
        cached = (each.point.cache_read + each.point.cache_write for each in self.columns)
        yield "written", self._bars(cached, self.most_context)
        yield "read", self._bars((each.point.cache_read for each in self.columns), self.most_context)

    def cost_paths(self) -> Iterator[tuple[str, str]]:
        yield "spent", self._bars((each.point.cost_usd for each in self.columns), self.most_cost)
        most = self.most_cost or 1  # a miss with no price is marked all the same
        yield "missed", self._bars((each.missed * max(each.point.cost_usd, most / 10) for each in self.columns), most)

    @staticmethod
    def _bars(values: Iterable[float], most: float) -> str:
        return "".join(f"M{x}.1 100V{100 - 100 * value / most:.1f}h.8V100z" for x, value in enumerate(values) if value)


def chart(points: list[Point], missed: Container[int | None]) -> Chart:
    """Lays out the chart. A column for several calls shows a cache miss, or else the most expensive call."""
    step = -(-len(points) // _MOST_COLUMNS) or 1
    weights = [(point.seq in missed, point.cost_usd, point.is_main) for point in points]
    columns = []
    for start in range(0, len(points), step):
        n = max(range(start, min(start + step, len(points))), key=weights.__getitem__)
        point = points[n]
        columns.append(Column(n + 1, point, point.cache_read + point.cache_write + point.input, point.seq in missed))
    most_context = max((column.context for column in columns), default=0)
    most_cost = max((column.point.cost_usd for column in columns), default=0)
    return Chart(columns, max(len(columns), _FEWEST_COLUMNS), step, most_context, most_cost)
