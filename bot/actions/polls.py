"""Payloads of the components on the cards of `bot.views.polls`."""

from bot.actions.base import Action, FilmAction


class PollAction(Action):
    poll_id: int


class Nominate(FilmAction, tag="nominate"):
    pitch: str | None = None


class ShowBacklog(Action, tag="backlog"):
    page: int = 0


class WithdrawNominations(Action, tag="withdraw"):
    page: int


class PruneBacklog(Action, tag="prune"):
    confirmed: bool = False


class Vote(PollAction, tag="vote"):
    slot: int


class Unvote(PollAction, tag="unvote"):
    slot: int | None = None


class SwapFilm(PollAction, tag="swap"):
    pass


class DropFilm(PollAction, tag="drop"):
    pass


class OpenAddForm(PollAction, tag="entry?"):
    pass


class SubmitAddForm(PollAction, tag="entry!"):
    pass


class AddToBallot(FilmAction, tag="entry"):
    poll_id: int = 0


class OpenPoll(PollAction, tag="open"):
    pass


class OpenBallot(PollAction, tag="ballot"):
    pass


class ShowPoll(PollAction, tag="poll"):
    pass


class ManagePoll(PollAction, tag="poll?"):
    pass


class ClosePoll(PollAction, tag="close"):
    confirmed: bool = False


class ExtendPoll(PollAction, tag="extend"):
    pass


class CancelPoll(PollAction, tag="unpoll"):
    confirmed: bool = False


class ListPolls(Action, tag="polls"):
    page: int = 0


class ChoosePoll(Action, tag="polls!"):
    pass


class OpenPlanForm(FilmAction, tag="plan?"):
    pass
