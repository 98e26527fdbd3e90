"""What a verification's templates show."""

from dataclasses import dataclass

from rbridge_metrics._results.verification import (
    FigureVerdict,
    Verification,
    VerificationSetup,
)


@dataclass(frozen=True)
class VerificationView:
    result: Verification

    @property
    def setup(self) -> VerificationSetup:
        return self.result._setup

    @property
    def created(self) -> str:
        return self.setup.created

    @property
    def verdict(self) -> tuple[str, str]:
        return self.result._verdict()

    def with_outcome(self, *outcomes: str) -> list[FigureVerdict]:
        return [each for each in self.result._verdicts if each.outcome in outcomes]

    def by_reason(self, outcome: str) -> dict[str, list[str]]:
        """The names of the figures, so that a reason which many share is given once."""
        names: dict[str, list[str]] = {}
        for each in self.with_outcome(outcome):
            names.setdefault(each.reason, []).append(each.name)
        return names
