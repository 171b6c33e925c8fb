import csv

import pytest

from core.errors import ErrorCode
from tests.support.steps import (
    ALIEN,
    BRAZIL,
    DAY,
    FARGO,
    HEAT,
    HOUR,
    MINUTE,
    THREE_FILMS,
    cast_vote,
    click_film,
    close_poll,
    find_posts,
    find_requests,
    get_post,
    list_card_films,
    open_poll,
    plan_night,
)


def list_ballot_choices(ballot):
    return [label.partition(" · ")[0] for label in ballot.buttons if " · " in label]


async def test_a_poll_without_options_has_nominations_first_and_then_picks(club, ann, bob):
    await bob.slash("nominate", film=BRAZIL)
    await ann.rate(ALIEN, 5)

    draft = await ann.slash("poll create")

    assert draft.private
    assert not find_posts(club, "What shall we watch?")
    ballot = list_card_films(draft)
    assert (ballot[0], len(set(ballot)), draft.text.count("Group pick")) == (BRAZIL, 5, 4)
    assert ALIEN not in ballot
    await ann.click(draft, "Open the poll")
    assert list_card_films(get_post(club, "What shall we watch?")) == ballot


async def test_the_creator_swaps_removes_and_adds_films(club, ann):
    draft = await ann.slash("poll create", size=3)
    first, second, third = list_card_films(draft)
    draft = await ann.choose(draft, first)
    draft = await ann.choose(draft, list_card_films(draft)[0])
    assert first not in draft
    assert list_card_films(draft)[1:] == [second, third]
    draft = await ann.choose(draft, second, nth=1)
    await ann.submit(await ann.click(draft, "Add a film"), film=BRAZIL)
    draft = await ann.slash("poll add", film=HEAT)
    assert list_card_films(draft)[1:] == [third, BRAZIL, HEAT]


async def test_named_films_may_hold_commas_and_an_ambiguous_one_is_asked_about(ann):
    draft = await ann.slash("poll create", films="the good, the bad and the ugly, fargo, sabrina")
    assert list_card_films(draft) == ["The Good, the Bad and the Ugly (1966)", FARGO]
    draft = await ann.click(draft.followups[0], "Sabrina (1954)")
    assert list_card_films(draft)[2:] == ["Sabrina (1954)"]


async def test_an_approval_poll_counts_live_and_announces_its_result(env, club, ann, bob, stored):
    poll = await open_poll(club, ann, duration="20 minutes")
    await cast_vote(ann, poll, ALIEN, BRAZIL)
    await cast_vote(bob, poll, BRAZIL)

    card = get_post(club, "What shall we watch?")
    assert f"**{BRAZIL}** · 2 votes" in card
    assert "2 people voted" in card
    assert str(bob.id) not in card
    assert stored("SELECT * FROM memberships") == []

    await env.advance_time(20 * MINUTE)
    result = get_post(club, f"{BRAZIL} wins")
    assert "most votes: 2 of 2" in result
    assert len(result.message.attachments) == 1
    assert "Vote" not in get_post(club, "Closed.").buttons


async def test_a_voter_privately_sees_their_own_predictions(club, ann):
    await ann.in_dm.rate(ALIEN, 4.5)
    predicted = (await ann.slash("film", film=FARGO)).text.partition("about ")[2][:4]
    poll = await open_poll(club, ann)

    ballot = await cast_vote(ann, poll)

    assert ballot.private
    assert f"{ALIEN} · you gave 4.5★" in ballot.buttons
    assert f"{FARGO} · {predicted}" in ballot.buttons


async def test_a_vote_can_be_changed_and_withdrawn(club, ann):
    poll = await open_poll(club, ann)
    ballot = await cast_vote(ann, poll, ALIEN, BRAZIL, ALIEN)
    assert list_ballot_choices(ballot) == [ALIEN, f"✓ {BRAZIL}", FARGO]
    await ann.click(ballot, "Withdraw my vote")
    assert "No votes yet" in club.posts[0]


async def test_a_second_tap_in_a_one_choice_poll_replaces_the_first(club, ann):
    await cast_vote(ann, await open_poll(club, ann, voting="single"), ALIEN, BRAZIL)
    assert f"**{ALIEN}** · 0 votes" in club.posts[0]
    assert f"**{BRAZIL}** · 1 vote" in club.posts[0]


async def test_a_ranked_poll_goes_to_the_film_that_beats_each_other(club, ann, bob, cat):
    poll = await open_poll(club, ann, films=f"{THREE_FILMS}, {HEAT}", voting="ranked")
    ballot = await cast_vote(ann, poll, FARGO, BRAZIL)
    await cast_vote(bob, poll, ALIEN, BRAZIL)
    await cast_vote(cat, poll, HEAT, BRAZIL)
    assert list_ballot_choices(ballot) == [ALIEN, f"2. {BRAZIL}", f"1. {FARGO}", HEAT]

    await close_poll(ann)

    assert "beat every other film head to head" in get_post(club, f"{BRAZIL} wins")


async def test_hidden_counts_show_only_at_the_end(club, ann, bob):
    await cast_vote(bob, await open_poll(club, ann, hide_counts=True), FARGO)
    assert "1 person voted" in club.posts[0]
    assert "1 vote" not in club.posts[0]
    assert "1 vote" not in await bob.slash("poll result", poll=1)
    await close_poll(ann)
    assert get_post(club, f"{FARGO} wins")


async def test_votes_buttons_and_deadline_survive_a_restart(env, club, ann, bob, cat, restart):
    poll = await open_poll(club, ann, duration="24h")
    await cast_vote(ann, poll, FARGO)
    ballot = await cast_vote(bob, poll, FARGO)
    await restart()
    await cast_vote(cat, poll, ALIEN)
    await env.advance_time(DAY - 1)
    assert not find_posts(club, "wins")
    await env.advance_time(1)
    assert "2 of 3" in get_post(club, f"{FARGO} wins")
    assert (await click_film(bob, ballot, ALIEN)).error_code is ErrorCode.POLL_CLOSED


async def test_a_poll_that_fell_due_in_a_downtime_closes_once(club, ann, downtime, restart):
    await cast_vote(ann, await open_poll(club, ann, duration="1h"), FARGO)
    await downtime(3 * DAY)
    await restart()
    assert get_post(club, f"{FARGO} wins")


async def test_a_tie_goes_to_the_nominator_who_has_waited_longest(env, club, ann, bob):
    async def run_tied_poll(first, second):
        poll = await open_poll(club, ann, films=f"{first}, {second}")
        await cast_vote(ann, poll, first, second)
        await cast_vote(bob, poll, first, second)
        await close_poll(ann)
        await env.advance_time(MINUTE)
        return club.posts[-1]

    await ann.slash("nominate", film=ALIEN)
    await ann.slash("nominate", film=FARGO)
    await env.advance_time(MINUTE)
    await bob.slash("nominate", film=BRAZIL)

    result = await run_tied_poll(BRAZIL, ALIEN)
    assert f"## {ALIEN} wins" in result
    assert f"**A tie:** {BRAZIL} and {ALIEN} got 2 votes each" in result
    assert "nominator who has waited longest for a win" in result
    assert f"## {BRAZIL} wins" in await run_tied_poll(FARGO, BRAZIL)


async def test_a_tie_without_nominators_goes_to_the_groups_prediction(club, ann, bob):
    poll = await open_poll(club, ann, films=f"Batman & Robin (1997), {FARGO}")
    await cast_vote(ann, poll, "Batman")
    await cast_vote(bob, poll, FARGO)
    await close_poll(ann)
    assert "film with the group's highest prediction" in get_post(club, f"{FARGO} wins")


async def test_no_votes_means_no_winner(club, ann):
    await ann.slash("nominate", film=ALIEN)
    await open_poll(club, ann)
    await close_poll(ann)
    assert "Nobody voted" in get_post(club, "No winner")
    assert "lost" not in await ann.slash("backlog")


async def test_only_the_creator_or_a_manager_ends_or_extends_a_poll(env, club, ann, bob, manager):
    poll = await open_poll(club, ann, duration="1h")
    for error_reply in (
        await bob.click(poll, "Manage"),
        await bob.slash("poll close"),
        await bob.slash("poll cancel"),
        await bob.slash("poll extend", by="1h"),
    ):
        assert error_reply.error_code is ErrorCode.PERMISSION_DENIED
    await ann.choose(await ann.click(poll, "Manage"), "1 hour")
    await manager.slash("poll extend", by="30m")
    await env.advance_time(2.5 * HOUR - 1)
    prompt = await manager.click(await manager.click(poll, "Manage"), "Cancel poll")
    await manager.click(prompt, "Yes, cancel it")
    await env.advance_time(HOUR)
    assert ["was cancelled" in card for card in club.posts] == [True]


async def test_cancelling_and_the_close_button_ask_first(club, ann, bob):
    poll = await open_poll(club, ann, question="Friday")
    await cast_vote(bob, poll, FARGO)
    prompt = await ann.slash("poll cancel")
    assert "Friday · 1 person voted\nIts votes are lost" in prompt
    await ann.click(prompt, "No, go back")
    prompt = await ann.click(await ann.click(poll, "Manage"), "Close now")
    assert "Vote" in get_post(club, "Friday").buttons
    await ann.click(prompt, "Yes, close it")
    assert get_post(club, f"{FARGO} wins")


async def test_a_film_that_wins_leaves_the_other_ballots(club, ann, bob, cat):
    await cast_vote(ann, await open_poll(club, ann, question="Friday"), FARGO)
    sunday = await open_poll(club, ann, question="Sunday")
    await cast_vote(ann, sunday, FARGO)
    ballot = await cast_vote(cat, sunday)
    await cast_vote(bob, sunday, FARGO, ALIEN)

    await close_poll(ann, poll=1)

    assert list_card_films(get_post(club, "Sunday")) == [ALIEN, BRAZIL]
    assert (await click_film(cat, ballot, FARGO)).error_code is ErrorCode.INVALID_BALLOT
    await close_poll(ann)
    assert "Sunday" in get_post(club, f"{ALIEN} wins")


async def test_a_poll_whose_films_have_all_gone_to_nights_has_no_winner(club, ann):
    await cast_vote(ann, await open_poll(club, ann, films=f"{ALIEN}; {FARGO}"), FARGO)
    await plan_night(club, ann, "friday 8pm", film=ALIEN)
    await plan_night(club, ann, "saturday 8pm", film=FARGO)
    assert list_card_films(get_post(club, "What shall we watch?")) == []
    await close_poll(ann)
    assert get_post(club, "No winner")


@pytest.mark.parametrize("leaves", [False, True])
async def test_a_withdrawn_nomination_leaves_the_ballots(club, ann, bob, manager, leaves):
    await bob.slash("nominate", film=HEAT)
    poll = await open_poll(club, ann, films=None)
    await cast_vote(ann, poll, HEAT)
    draft = await ann.slash("poll create")

    if leaves:
        await manager.remove_member(bob)
    else:
        await bob.choose(await bob.slash("backlog"), HEAT)

    await ann.click(draft, "Open the poll")
    cards = find_posts(club, "What shall we watch?")
    assert [HEAT in list_card_films(card) for card in cards] == [False, False]
    assert all(f"{HEAT} was withdrawn" in card and "No votes yet" in card for card in cards)


async def test_adding_a_film_says_which_draft_it_went_to(env, club, ann):
    started_at = int(env.now().timestamp())
    await ann.slash("poll create", films=THREE_FILMS, question="Abandoned")
    await env.advance_time(20 * HOUR)
    await open_poll(club, ann)
    reply = await ann.slash("poll add", film=HEAT)
    assert f"**{HEAT}** to this draft, which you started <t:{started_at}:R>.\n## Abandoned" in reply


async def test_several_polls_run_at_once_and_other_clubs_cannot_reach_them(club, other_club, ann):
    first = await open_poll(club, ann, question="Friday")
    second = await open_poll(club, ann, question="Sunday")
    await cast_vote(ann, first, ALIEN)
    await cast_vote(ann, second, FARGO)
    assert (await ann.slash("poll close")).error_code is ErrorCode.AMBIGUOUS_NAME
    stranger = other_club.join("Eve", manager=True)
    assert (await stranger.slash("poll close", poll=1)).error_code is ErrorCode.POLL_NOT_FOUND

    [sunday] = (await ann.get_suggestions("sun", "poll close", "poll")).values()
    await close_poll(ann, poll=sunday)

    assert "Sunday" in get_post(club, f"{FARGO} wins")
    poll_list = await ann.slash("poll list")
    assert "Friday**\nOpen" in poll_list
    assert f"{FARGO} wins" in await ann.choose(poll_list, "#2 (closed) Sunday")


async def test_a_poll_goes_on_without_someone_who_erases_their_data(club, ann, bob, stored):
    await bob.slash("nominate", film=ALIEN)
    poll = await open_poll(club, bob)
    await cast_vote(bob, poll, ALIEN, BRAZIL)
    await cast_vote(ann, poll, FARGO)

    prompt = await bob.click(await bob.slash("privacy"), "Erase everything")
    await bob.click(prompt, "Yes, erase everything")

    card = get_post(club, "What shall we watch?")
    assert "1 person voted" in card
    assert str(bob.id) not in card
    assert stored("SELECT id FROM people") == [(ann.id,)]
    await club.env.advance_time(DAY)
    assert "1 of 1" in get_post(club, f"{FARGO} wins")


async def test_the_result_is_announced_though_the_polls_message_is_gone(env, club, ann, bob):
    poll = await open_poll(club, ann, duration="1h")
    ballot = await cast_vote(bob, poll)
    await env.bot.get_channel(club.channel.id).get_partial_message(poll.message.id).delete()
    await click_film(bob, await click_film(bob, ballot, FARGO), ALIEN)
    await env.advance_time(2 * HOUR)
    assert len(find_requests(env, "PATCH", r"/channels/.*")) == 1
    assert get_post(club, "wins")


@pytest.mark.parametrize(
    ("status", "code", "max_request_count"), [(404, 10003, 2), (403, 50013, 3), (500, 0, 30)]
)
async def test_the_result_is_kept_when_the_channel_fails_and_retries_end(
    env, club, ann, stored, status, code, max_request_count
):
    await cast_vote(ann, await open_poll(club, ann, duration="1h"), FARGO)
    before = len(
        find_requests(env, "POST", "/channels/.*") + find_requests(env, "PATCH", "/channels/.*")
    )
    env.inject_error("*", "/channels/*", status=status, code=code, times=None)

    await env.advance_time(8 * HOUR)

    after = len(
        find_requests(env, "POST", "/channels/.*") + find_requests(env, "PATCH", "/channels/.*")
    )
    assert 2 <= after - before <= max_request_count
    assert stored("SELECT task FROM jobs WHERE due NOT NULL") == []
    assert f"{FARGO} wins" in await ann.slash("poll result")


async def test_without_leave_to_attach_files_the_result_is_a_list(env, club, ann):
    await cast_vote(ann, await open_poll(club, ann), FARGO)
    env.inject_error("POST", "/channels/*/messages", status=403, code=50013)
    await close_poll(ann)
    assert f"{ALIEN} · 0 votes" in get_post(club, f"{FARGO} wins")


async def test_many_votes_make_few_edits(env, club, ann):
    env.bot.resources.job_queue.edit_interval_seconds = MINUTE
    poll = await open_poll(club, ann)
    for number in range(6):
        await cast_vote(club.join(f"Voter {number}"), poll, FARGO)
    await env.advance_time(MINUTE)
    assert len(find_requests(env, "PATCH", r"/channels/.*")) == 1
    assert "6 votes" in club.posts[0]


async def test_a_full_ballot_of_long_titles_fits_and_a_removed_film_leaves_it(club, ann, manager):
    titles = [f"{letter * 3} @everyone " + "*_" * 90 for letter in "abcdefghij"]
    for title in titles:
        await ann.add_and_rate(title, 2020, 4)
    films = "; ".join(title[:80] for title in titles)
    draft = await ann.slash("poll create", films=films, size=10, voting="ranked")
    for prompt in draft.followups:
        draft = await ann.click(prompt, prompt.buttons[0])
    assert "holds 10 films" in await ann.slash("poll add", film=ALIEN)
    await ann.click(draft, "Open the poll")
    await cast_vote(manager, club.posts[-1], "aaa", "bbb")

    await manager.remove_film(f"{titles[0]} (2020)")
    await close_poll(ann)

    assert "aaa" not in get_post(club, " wins")
    assert "## bbb" in get_post(club, " wins")


async def test_votes_follow_two_films_that_are_merged(club, ann, bob, cat, manager):
    await ann.add_and_rate("Zzyzx Road", 2020, 4)
    await ann.add_and_rate("Qwerty Lane", 2020, 4)
    poll = await open_poll(club, ann, films=f"Zzyzx Road (2020); Qwerty Lane (2020); {FARGO}")
    await cast_vote(ann, poll, "Zzyzx", "Qwerty")
    await cast_vote(bob, poll, "Qwerty")
    await cast_vote(cat, poll, FARGO)
    await manager.slash("manage rename-film", film="Qwerty Lane (2020)", title="Zzyzx Road")
    await close_poll(ann)
    assert "2 of 3" in get_post(club, "Zzyzx Road (2020) wins")


@pytest.mark.parametrize("duration", ["soon", "5", "10 seconds", "9 weeks", "0m"])
async def test_a_bad_duration_is_refused(ann, stored, duration):
    error_reply = await ann.slash("poll create", duration=duration)
    assert error_reply.error_code is ErrorCode.INVALID_DURATION
    assert stored("SELECT * FROM polls") == []


async def test_a_draft_expires(env, ann, stored):
    await ann.slash("poll create")
    await env.advance_time(DAY)
    assert stored("SELECT * FROM polls") == stored("SELECT * FROM jobs") == []


async def test_export_holds_a_persons_nominations_votes_and_rsvps(club, ann, bob):
    await bob.slash("nominate", film=ALIEN)
    await bob.click(await plan_night(club, ann, film=HEAT), "Maybe")
    poll = await open_poll(club, ann, voting="ranked")
    await cast_vote(bob, poll, FARGO, BRAZIL)
    await cast_vote(ann, poll, ALIEN)

    files = {file.filename: file for file in (await bob.slash("export")).message.attachments}

    table = (await files["polls-and-nights.csv"].read()).decode("utf-8-sig")
    assert [(r["kind"], r["title"], r["detail"]) for r in csv.DictReader(table.splitlines())] == [
        ("nomination", "Alien", "waiting"),
        ("vote", "Fargo", "poll 1, choice 1"),
        ("vote", "Brazil", "poll 1, choice 2"),
        ("rsvp", "Heat", "maybe"),
    ]
