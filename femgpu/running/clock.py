"""The times that a run reports."""

from femgpu import timing

_PHASES = ("read", "prepare", "compile", "transfer", "solve", "write")


class Clock(timing.Stopwatch):
    earlier = 0.0  # wall seconds of the runs that this one continues

    def accumulated(self) -> float:
        return self.earlier + self.elapsed()

    def seconds(self) -> dict[str, float]:
        """The `seconds` of the summary."""
        spent, total = self.phases(), self.elapsed()
        return {
            "total": total,
            **{name: float(spent[name]) for name in (*_PHASES, *spent)},
            "cpu": self.cpu(),
            "accumulated": self.earlier + total,
        }
