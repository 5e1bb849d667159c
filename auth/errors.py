"""Refusals. Each message is a sentence fit to show the caller."""

from datetime import timedelta


class Refusal(Exception):
    pass


class NotSignedIn(Refusal):
    pass


class UnknownToken(NotSignedIn):
    """Another node may know it: a new token may not have been replicated yet."""


class Rejected(NotSignedIn):
    """A credential or a sign-in that belongs in the audit log, under `cause`."""

    def __init__(self, message: str, cause: str, *, user: str | None = None, subject: str = "") -> None:
        super().__init__(message)
        self.cause, self.user, self.subject = cause, user, subject or user or ""


class NotAllowed(Refusal):
    pass


class NotFound(Refusal):
    pass


class Conflict(Refusal):
    pass


class Invalid(Refusal):
    pass


class TooMany(Refusal):
    def __init__(self, wait: timedelta, cause: str = "There have been too many attempts.") -> None:
        self.seconds = int(wait.total_seconds()) + 1
        super().__init__(f"{cause} Try again in {self.seconds // 60 + 1} min.")


class Unavailable(Exception):
    """A store or a peer did not do its part. The same call may work later."""
