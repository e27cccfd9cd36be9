"""What the results of each tool took, over many calls. The tokens and costs are estimates, as in `context`."""

from dataclasses import dataclass

from seamtap.store.reader import CallReader, Filter
from seamtap.store.schema import PERIOD


@dataclass(frozen=True, slots=True)
class ToolCost:
    tool: str
    results: int
    result_tokens: int  # each result once
    carried_tokens: int  # each result once for every call that held it
    cost_usd: float | None


def tool_costs(reader: CallReader, only: Filter) -> list[ToolCost]:
    """Lists tools, most expensive first. It filters only by session and time, to a quarter of an hour."""
    where, values = Filter(session=only.session).where()
    query = f"""
        SELECT tool, sum(results), CAST(round(sum(result_tokens)) AS INT), CAST(round(sum(carried_tokens)) AS INT),
               sum(cost_usd)
        FROM tool_totals WHERE {where} AND period > ? GROUP BY 1 ORDER BY 5 DESC, 4 DESC
    """
    return [ToolCost(*row) for row in reader.db.execute(query, (*values, (only.since or 0) - PERIOD))]
