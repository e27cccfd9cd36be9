"""One printed row: everyone's figure, and seamtap's against its target."""

from dataclasses import dataclass
from fractions import Fraction

FLOOR = "bare-aiohttp"  # it records nothing, so it is shown and is no peer


@dataclass(frozen=True)
class Result:
    title: str
    unit: str
    figures: dict[str, float]
    verdict: str
    met: bool

    @classmethod
    def against_best_peer(cls, title: str, unit: str, figures: dict[str, float], target: Fraction) -> "Result":
        best = min((name for name in figures if name not in ("seamtap", FLOOR)), key=figures.__getitem__)
        ratio = figures["seamtap"] / figures[best]
        verdict = f"{ratio:.3g} of {best}; target {target} = {float(target):.3g}"
        return cls(title, unit, figures, verdict, ratio <= target)

    def __str__(self) -> str:
        figures = ", ".join(f"{name} {figure:.2f}" for name, figure in self.figures.items())
        return f"{self.title}\n  {self.unit}: {figures}\n  {'met' if self.met else 'MISSED'}: {self.verdict}"
