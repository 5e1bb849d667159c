"""How each agent's session is restored."""

from collections.abc import Callable

from rollbook.service.client.resuming import claude, codex
from rollbook.service.client.resuming.source import Restored, Source

RESTORERS: dict[str, Callable[[Source], Restored]] = {"claude": claude.restore, "codex": codex.restore}
