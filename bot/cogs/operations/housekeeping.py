"""Periodic maintenance: detecting departed members and servers, and deleting expired data."""

import logging

import discord
from discord.ext import tasks

from bot.interactions.routing import BaseCog
from core.services.catalogue.drafts import DraftService
from core.services.clubs.privacy import PrivacyService
from core.services.clubs.withdrawals import WithdrawalService
from core.services.diaries.posts import DiaryPostService
from core.services.imports.imports import ImportService
from core.services.stats.offers import YearOfferService

log = logging.getLogger(__name__)

CHECKS_PER_HOUR = 3000
UNKNOWN_MEMBER, UNKNOWN_USER = 10007, 10013
UNKNOWN_GUILD, MISSING_ACCESS = 10004, 50001


class MaintenanceCog(BaseCog):
    async def cog_unload(self) -> None:
        self.run_hourly_maintenance.cancel()
        self.purge_erased_data.cancel()

    @BaseCog.listener()
    async def on_ready(self) -> None:
        for loop in (self.run_hourly_maintenance, self.purge_erased_data):
            if not loop.is_running():
                loop.start()

    @tasks.loop(minutes=30)
    async def purge_erased_data(self) -> None:
        """Purge the remaining traces of erased data.

        The privacy policy promises this within an hour, so it does not share a loop with the hourly
        maintenance, which can be slow.
        """
        try:
            await WithdrawalService(self.resources).purge_deleted_data()
        except Exception:  # An unhandled exception would stop the loop permanently.
            log.exception("The traces of erased data could not be removed, and will be tried again")

    @tasks.loop(hours=1)
    async def run_hourly_maintenance(self) -> None:
        try:
            await DraftService(self.resources).delete_expired_drafts()
            await ImportService(self.resources).delete_expired_imports()
            await DiaryPostService(self.resources).delete_expired_posts()
            await WithdrawalService(self.resources).delete_orphaned_seals()
            await YearOfferService(self.resources).schedule_offers()
            # `bot.guilds` still includes servers in an outage, marked as unavailable.
            guild_ids = [guild.id for guild in self.bot.guilds]
            for club_id in await PrivacyService(self.resources).list_expired_clubs(guild_ids):
                await self._delete_if_removed(club_id)
            for membership in await PrivacyService(self.resources).list_unchecked_members(
                CHECKS_PER_HOUR
            ):
                await self._check_membership(*membership)
        except Exception:  # An unhandled exception would stop the loop permanently.
            log.exception("The hourly maintenance failed, and will be tried again")

    async def _delete_if_removed(self, club_id: int) -> None:
        """Delete the club only if the Discord API confirms that the bot is not in its server."""
        try:
            await self.bot.fetch_guild(club_id, with_counts=False)
        except discord.HTTPException as error:
            if error.code in (UNKNOWN_GUILD, MISSING_ACCESS):
                await PrivacyService(self.resources).delete_club(club_id)
                log.info("Deleted the club of server %d, which removed the bot.", club_id)

    async def _check_membership(self, club_id: int, person_id: int) -> None:
        """Remove `person_id` from the club if they left its server, or else record the check.

        Membership is polled because Discord sends leave events only with a privileged intent.
        """
        guild, name = self.bot.get_guild(club_id), None
        if guild and not guild.unavailable:
            try:
                name = (await guild.fetch_member(person_id)).display_name
            except discord.HTTPException as error:
                if error.code in (UNKNOWN_MEMBER, UNKNOWN_USER):
                    await PrivacyService(self.resources).leave_club(club_id, person_id)
                    return
                log.warning("Could not check a member of server %d: %s", club_id, error)
        await PrivacyService(self.resources).mark_checked(club_id, person_id, name)
