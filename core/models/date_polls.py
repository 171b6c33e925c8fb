"""Date polls, in which members choose the time of a night."""

from dataclasses import dataclass

from core.models.nights import Night, ParsedTime


@dataclass(frozen=True, slots=True)
class DatePoll:
    night: Night
    """The night, which is a draft until its date is settled."""
    availability: dict[ParsedTime, list[int]]
    """The ids of the people who are available at each time, earliest time first."""
    closes_at: int | None
    """The deadline in Unix seconds, or None until the poll is posted."""

    def find_best_time(self, now: int) -> ParsedTime | None:
        """Return the time after `now` at which the most people are available.

        The earliest time wins a tie. Return None if nobody is available at any future time.
        """
        candidate_times = [
            time
            for time, person_ids in self.availability.items()
            if person_ids and time.start > now
        ]
        return max(candidate_times, key=lambda time: len(self.availability[time]), default=None)
