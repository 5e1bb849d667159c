"""The nodes that this machine is signed in to, and its token."""

import os
from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from rollbook.service.client import paths

URL_VARIABLE = "ROLLBOOK_URL"
TOKEN_VARIABLE = "ROLLBOOK_TOKEN"
ALLOW_HTTP_VARIABLE = "ROLLBOOK_ALLOW_HTTP"
CA_FILE_VARIABLE = "ROLLBOOK_CA_FILE"
VARIABLES = (URL_VARIABLE, TOKEN_VARIABLE, ALLOW_HTTP_VARIABLE, CA_FILE_VARIABLE)

NOT_SIGNED_IN = "This machine is not signed in. Run: rollbook login URL"


class Credentials(msgspec.Struct, frozen=True, omit_defaults=True):
    url: str
    token: str
    fallbacks: tuple[str, ...] = ()  # Nodes that are fully linked with the first.
    allow_http: bool = False
    ca: str = ""  # Certificates in PEM, trusted beside the system's.

    @property
    def urls(self) -> list[str]:
        return split_urls([self.url, *self.fallbacks])

    def __repr__(self) -> str:
        return f"Credentials({self.url!r})"


def split_urls(texts: Iterable[str]) -> list[str]:
    """Each text may hold several, between commas or spaces."""
    return list(dict.fromkeys(url.rstrip("/") for text in texts for url in text.replace(",", " ").split()))


def load() -> Credentials | None:
    return from_environment() or saved()


def require() -> Credentials:
    if (credentials := load()) is None:
        raise click.ClickException(NOT_SIGNED_IN)
    return credentials


def from_environment() -> Credentials | None:
    """Both variables or neither, so that a saved token never goes to another address."""
    url, token = (os.environ.get(name, "").strip() for name in (URL_VARIABLE, TOKEN_VARIABLE))
    urls = split_urls([url])
    return Credentials(urls[0], token, tuple(urls[1:])) if urls and token else None


def saved(home: Path | None = None) -> Credentials | None:
    path = _path(home)
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Credentials)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise click.ClickException(
            f"Cannot read the sign-in in {path}: {error}. Sign in again with: rollbook login URL"
        ) from None


def save(credentials: Credentials) -> None:
    paths.private_directory(paths.home())
    stored = {"version": 1, **msgspec.to_builtins(credentials)}
    paths.write_atomically(_path(), msgspec.json.encode(stored) + b"\n")


def forget() -> None:
    _path().unlink(missing_ok=True)


def _path(home: Path | None = None) -> Path:
    return (home or paths.home()) / "credentials.json"
