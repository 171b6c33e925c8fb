"""Payloads of the components on the cards of `bot.views.sheets`."""

from bot.actions.base import Action


class SheetAction(Action):
    sheet_id: int


class ShowSheet(SheetAction, tag="sheet"):
    pass


class SetSheetScale(SheetAction, tag="sheet.scale"):
    for_low_tabs: bool = False


class SetOmissions(SheetAction, tag="sheet.omit"):
    menu_index: int = 0


class ConfirmPeople(SheetAction, tag="sheet.people"):
    pass


class SetDateOrder(SheetAction, tag="sheet.dates"):
    pass


class ShowNames(SheetAction, tag="sheet.names"):
    page: int = 0


class MatchName(SheetAction, tag="sheet.name"):
    position: int
    page: int


class ShowTitles(SheetAction, tag="sheet.titles"):
    page: int = 0


class ResolveTitle(SheetAction, tag="sheet.title"):
    position: int
    page: int


class ResolveAllTitles(SheetAction, tag="sheet.settle"):
    as_written: bool


class ApplySheet(SheetAction, tag="sheet.import"):
    pass


class CancelSheet(SheetAction, tag="sheet.cancel"):
    pass


class UndoSheet(SheetAction, tag="sheet.undo"):
    confirmed: bool = False


class RepostSheet(SheetAction, tag="sheet.post"):
    pass


class ShowColumn(SheetAction, tag="column"):
    page: int = 0


class AcceptColumn(SheetAction, tag="column.accept"):
    pass


class UnmatchColumn(SheetAction, tag="column.disown"):
    pass


class DeclineColumn(SheetAction, tag="column.decline"):
    confirmed: bool = False
