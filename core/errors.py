"""Expected failures: a message for the user, and a code for callers, tests and the log."""

from enum import StrEnum, auto


class ErrorCode(StrEnum):
    """The kind of a failure. Codes are logged, but never stored or shown to users."""

    # Permissions and context
    PERMISSION_DENIED = auto()
    BOT_PERMISSION_MISSING = auto()
    SERVER_ONLY = auto()
    NOT_A_MEMBER = auto()
    NOT_ATTENDING = auto()
    NOT_IN_VOICE_CHANNEL = auto()
    FEATURE_DISABLED = auto()

    # Interactions
    STALE_INTERACTION = auto()
    DRAFT_EXPIRED = auto()
    RATE_LIMITED = auto()
    TIMEOUT = auto()
    SHUTTING_DOWN = auto()
    ALREADY_DONE = auto()
    UNDO_UNAVAILABLE = auto()
    ANSWER_REQUIRED = auto()
    LIMIT_EXCEEDED = auto()

    # Option values
    INVALID_OPTION = auto()
    MISSING_OPTION = auto()
    CONFLICTING_OPTIONS = auto()
    UNSUPPORTED_BY_METHOD = auto()
    INVALID_RATING = auto()
    INVALID_TEXT = auto()
    INVALID_YEAR = auto()
    UNKNOWN_FILTER_VALUE = auto()
    AMBIGUOUS_NAME = auto()
    CHANNEL_NOT_FOUND = auto()
    MEMBER_NOT_FOUND = auto()

    # Dates and times
    INVALID_TIME = auto()
    INCOMPLETE_TIME = auto()
    MISSING_TIME_OF_DAY = auto()
    INVALID_TIME_ZONE = auto()
    INVALID_DURATION = auto()
    INVALID_RECURRENCE = auto()
    TIME_IN_PAST = auto()
    TIME_OUT_OF_RANGE = auto()
    TIME_CONFLICT = auto()

    # Films and ratings
    FILM_NOT_FOUND = auto()
    FILM_REMOVED = auto()
    FILM_NOT_EDITABLE = auto()
    NOT_A_FILM = auto()
    DUPLICATE_FILM = auto()
    NOT_RATED = auto()
    ALREADY_RATED = auto()
    INSUFFICIENT_DATA = auto()
    NOTHING_TO_EXPORT = auto()
    DIARY_NOT_FOLLOWED = auto()
    SHEET_COLUMN_NOT_FOUND = auto()

    # Polls and nights
    POLL_NOT_FOUND = auto()
    POLL_CLOSED = auto()
    INVALID_BALLOT = auto()
    NIGHT_NOT_FOUND = auto()
    INVALID_NIGHT_STATE = auto()

    # Files
    FILE_ACCESS_FAILED = auto()
    FILE_TOO_LARGE = auto()
    FILE_UNREADABLE = auto()
    FILE_EMPTY = auto()
    UNKNOWN_FILE_FORMAT = auto()
    MISSING_COLUMN = auto()
    AMBIGUOUS_LAYOUT = auto()
    INVALID_CELL = auto()

    # Operation
    INVALID_TOKEN = auto()
    SERVICE_UNAVAILABLE = auto()
    FEED_UNAVAILABLE = auto()
    DOWNLOAD_FAILED = auto()
    RESOURCE_EXHAUSTED = auto()
    STORAGE_FAILED = auto()
    INCOMPATIBLE_VERSION = auto()
    ALREADY_RUNNING = auto()
    CATALOGUE_UNUSABLE = auto()
    HEALTH_CHECK_FAILED = auto()


class MatineeError(Exception):
    """A failure with a one-line, plain-text `message` that names the cause and what to do.

    The front ends show `message` unchanged. Any other exception is a bug, and is logged instead.
    """

    def __init__(self, message: str, code: ErrorCode) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[object, ...]:
        """Unpickle without calling `__init__`, whose parameters differ from `args`.

        Errors are pickled when a worker process raises them.
        """
        return Exception.__new__, (type(self), *self.args), self.__dict__


class StorageError(MatineeError):
    """A storage operation failed because the disk is full, or a file is locked or corrupt."""

    def __init__(self, message: str) -> None:
        super().__init__(message, ErrorCode.STORAGE_FAILED)
