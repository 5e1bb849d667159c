"""Reads Codex's rollouts. docs/formats.md says what each line becomes."""

from rollbook.service.record.codex.lines import read

__all__ = ["read"]
