"""Simulated users and servers for simcord tests, and wrappers of the bot's replies."""

from discord import Permissions

from tests.support.discord_rules import walk_components
from tests.support.error_codes import get_error_code


class MessageView:
    """A live view of a simcord message, which reflects later edits."""

    def __init__(self, message):
        self.message = message

    @property
    def parts(self):
        components = self.message.components
        return list(
            walk_components([c if isinstance(c, dict) else c.to_dict() for c in components])
        )

    @property
    def text(self):
        return "\n".join(part["content"] for part in self.parts if "content" in part)

    @property
    def buttons(self):
        return [part["label"] for part in self.parts if part["type"] == 2]

    @property
    def private(self):
        return self.message.flags.ephemeral

    def __contains__(self, text):
        return text in self.text

    def __repr__(self):
        return f"{'private' if self.private else 'public'}: {self.text} {self.buttons}"


class Reply(MessageView):
    """The first message of an interaction's response. Later messages are in `followups`."""

    def __init__(self, result):
        assert result.acknowledged
        self.result = result
        messages = [message for message in (result.response, *result.followups) if message]
        self.followups = [MessageView(message) for message in messages[1:]]
        super().__init__(messages[0] if messages else None)

    @property
    def error_code(self):
        """The `ErrorCode` that the bot logged for this interaction, or None if it logged none."""
        metadata = self.message.message.interaction_metadata if self.message else None
        return get_error_code(metadata.id) if metadata else None


class Person:
    """A simulated user in a server's `channel`, or in their DM with the bot if that is None."""

    def __init__(self, actor, channel=None):
        self.actor = actor
        self.id = actor.id
        self._channel_args = [channel] if channel else []

    @property
    def in_dm(self):
        return Person(getattr(self.actor, "user", self.actor))

    async def slash(self, name, /, **options):
        options = {k: v.actor if isinstance(v, Person) else v for k, v in options.items()}
        return Reply(await self.actor.slash(*self._channel_args, name, **options))

    async def get_suggestions(self, text, command="rate", option="film"):
        choices = await self.actor.autocomplete(*self._channel_args, command, option, text)
        return {choice["name"]: choice["value"] for choice in choices}

    async def click(self, card, label, nth=0):
        ids = [part["custom_id"] for part in card.parts if part.get("label") == label]
        assert ids, f"no button {label!r} on {card!r}"
        return Reply(await self.actor.click(card.message, custom_id=ids[nth]))

    async def choose(self, card, *labels, nth=0):
        """Select the options with `labels` in the `nth` string select menu of `card`."""
        menu = [part for part in card.parts if part["type"] == 3][nth]
        values = {option["label"]: option["value"] for option in menu["options"]}
        selected_values = [values[label] for label in labels]
        return Reply(
            await self.actor.select(card.message, selected_values, custom_id=menu["custom_id"])
        )

    async def pick(self, card, *targets, nth=0):
        """Select `targets` in the `nth` user or channel select menu of `card`."""
        picker = [part for part in card.parts if part["type"] in (5, 8)][nth]
        values = [target.actor if isinstance(target, Person) else target for target in targets]
        return Reply(await self.actor.select(card.message, values, custom_id=picker["custom_id"]))

    async def submit(self, form_reply, **values):
        return Reply(await self.actor.submit_modal(form_reply.result, values))

    async def rate(self, film, stars, **options):
        reply = await self.slash("rate", film=film, stars=stars, **options)
        assert "rated it" in reply or "sealed" in reply, reply
        return reply

    async def rate_all(self, ratings):
        for film, stars in ratings.items():
            await self.rate(film, stars)

    async def add_and_rate(self, title, year, stars):
        prompt = await self.slash("rate", film=f"{title} ({year})", stars=stars)
        form = await self.click(prompt, "Add a missing film")
        reply = await self.submit(form, title=title, year=str(year))
        confirm_label = "No, add it as I typed it"
        return await self.click(reply, confirm_label) if confirm_label in reply.buttons else reply

    async def remove_film(self, film):
        return await self.click(await self.slash("manage remove-film", film=film), "Yes, remove it")

    async def remove_member(self, member):
        prompt = await self.slash("manage remove-member", member=member)
        return await self.click(prompt, "Yes, remove them")

    async def enable_full_sharing(self):
        return await self.click(await self.slash("privacy"), "Share all my ratings here")


class Server:
    def __init__(self, env, name):
        self.env = env
        self.guild = env.create_guild(name)
        self.id = self.guild.id
        self.channel = self.guild.create_text_channel("films")

    def join(self, name_or_person, *, manager=False):
        """Add a member, given a new user's name or an existing `Person`, and return them."""
        user = (
            self.env.create_user(name_or_person)
            if isinstance(name_or_person, str)
            else name_or_person.in_dm.actor
        )
        permissions = Permissions(manage_guild=True)
        roles = [self.guild.create_role("Manager", permissions=permissions)] if manager else []
        return Person(self.guild.add_member(user, roles=roles), self.channel)

    @property
    def posts(self):
        """The public messages in the channel, oldest first."""
        return [MessageView(m) for m in self.channel.history() if not m.flags.ephemeral]
