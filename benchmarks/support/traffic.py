"""The load tests' random mix of interactions. Every write is recorded in a `Ledger`."""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from itertools import islice

from benchmarks.support.installs import FilmSampler, Population
from benchmarks.support.ledger import Ledger
from bot.actions.polls import Vote
from tests.support.loopback.exchange import Exchange, Message
from tests.support.loopback.person import Person
from tests.support.loopback.server import FakeDiscord

INTERACTION_WEIGHTS = {"autocomplete": 60, "rate": 12, "predict": 8, "recommend": 8, "vote": 12}
"""Percentages of all interactions. Entering a film takes about three autocomplete requests."""

ACTIVE_MEMBER_COUNT, INTERACTIONS_PER_SESSION = 300, 10
"""The number of concurrently active members, and the mean interaction count of a session."""


@dataclass
class Poll:
    creator: Person
    question: str
    card: Message

    @property
    def key(self) -> tuple[object, ...]:
        return "poll", self.creator.server_id, self.question


@dataclass
class Traffic:
    discord: FakeDiscord
    population: Population
    films: FilmSampler
    ledger: Ledger = field(default_factory=Ledger)
    ballots: list[tuple[Person, Message]] = field(default_factory=list)
    """The voters that `run_vote` samples, each with their ephemeral ballot message."""
    _active: dict[int, Person] = field(default_factory=dict)

    def sample_person(self) -> Person:
        """Return a random active member, replacing them with a new one if their session ends."""
        rng = self.films.rng
        position = rng.randrange(ACTIVE_MEMBER_COUNT)
        if position not in self._active or rng.random() < 1 / INTERACTIONS_PER_SESSION:
            member = rng.randint(1, self.population.member_count)
            self._active[position] = self.population.create_person(self.discord, member)
        return self._active[position]

    def send_random_interaction(self) -> Awaitable[Exchange]:
        [kind] = self.films.rng.choices([*INTERACTION_WEIGHTS], [*INTERACTION_WEIGHTS.values()])
        send: Callable[[], Awaitable[Exchange]] = getattr(self, f"run_{kind}")
        return send()

    def run_autocomplete(self) -> Exchange:
        return self.sample_person().autocomplete(self.films.sample_partial_query())

    def run_predict(self) -> Exchange:
        return self.sample_person().slash("predict", film=self.films.sample_option_value())

    def run_recommend(self) -> Exchange:
        return self.sample_person().slash("recommend")

    async def run_rate(self) -> Exchange:
        person, film, stars = (
            self.sample_person(),
            self.films.sample_film(),
            self.films.sample_stars(),
        )
        exchange = person.slash("rate", film=f"film:{film.id}", stars=stars)
        return await self.ledger.track_write(exchange, ("rating", person.id, film.id), stars)

    async def run_vote(self) -> Exchange:
        return await self.cast_vote(*self.films.rng.choice(self.ballots))

    async def cast_vote(self, person: Person, ballot: Message) -> Exchange:
        """Vote for a random film that is not yet selected on a single-choice `ballot`."""
        button = self.films.rng.choice(ballot.list_button_ids(Vote.tag))
        vote, exchange = Vote.decode(button), person.press(ballot, button)
        return await self.ledger.track_write(exchange, ("vote", person.id, vote.poll_id), vote.slot)

    async def open_poll(self, creator: Person) -> Poll:
        question = f"Poll {uuid.uuid4().hex}"
        draft = await creator.slash("poll create", voting="single", question=question)
        exchange = creator.click(draft.reply, "Open the poll")
        await self.ledger.track_write(exchange, ("poll", creator.server_id, question), "open")
        return Poll(
            creator, question, await self.discord.wait_for_post(creator.server_id, question)
        )

    async def close_poll(self, poll: Poll) -> Exchange:
        controls = await poll.creator.click(poll.card, "Manage")
        prompt = await poll.creator.click(controls.reply, "Close now")
        exchange = poll.creator.click(prompt.reply, "Yes, close it")
        return await self.ledger.track_write(exchange, poll.key, "closed")

    async def open_ballots(self, poll: Poll, voters: list[Person]) -> list[tuple[Person, Message]]:
        return [(voter, (await voter.click(poll.card, "Vote")).reply) for voter in voters]

    async def open_polls(self, server_count: int, voters_per_poll: int = 15) -> None:
        """Open a poll in each of the first `server_count` servers, and extend `ballots`."""
        population = self.population
        for server_id in self.discord.servers[:server_count]:
            members = (
                n
                for n in range(1, population.member_count + 1)
                if population.get_server_id(n) == server_id
            )
            voters = [
                population.create_person(self.discord, n) for n in islice(members, voters_per_poll)
            ]
            self.ballots += await self.open_ballots(await self.open_poll(voters[0]), voters)
