"""The data on which a prediction for a film is based."""

from dataclasses import dataclass

from core.catalogue.facts import Facts


@dataclass(frozen=True, slots=True)
class PredictionEvidence:
    facts: Facts
    fitted_count: int
    """The number of individual community ratings of the film that the dataset contains."""
    community_count: int
    community_mean: float
    """The mean of `community_count` ratings: the dataset's, or more if MovieLens published one."""
    club_count: int
    club_mean: float

    @property
    def is_insufficient(self) -> bool:
        """Whether only the genres and year are known, which is too little to show a prediction."""
        has_facts = self.facts.labels or self.facts.critics is not None
        return not (has_facts or self.community_count or self.club_count)
