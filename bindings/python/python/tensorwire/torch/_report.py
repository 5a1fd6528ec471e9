"""What `load_into` returns, and what it raises."""

from collections.abc import Iterable
from typing import NamedTuple

from .._errors import MismatchError

# A message names no more, since a model can have thousands.
_MOST = 20


class _Keys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class Report(_Keys):
    """Reads like the result of `load_state_dict`."""

    reasons: dict[str, str]
    """Why a name is missing or unexpected, where there is more to say than that."""

    @property
    def missing(self) -> list[str]:
        """The module's names that got no values."""
        return self.missing_keys

    @property
    def unexpected(self) -> list[str]:
        """The file's names that were not loaded."""
        return self.unexpected_keys

    def __repr__(self) -> str:
        if not (self.missing or self.unexpected):
            return "<All keys matched successfully>"
        return f"Report(missing_keys={self.missing}, unexpected_keys={self.unexpected})"

    def _problems(self) -> list[str]:
        lists = ("Missing", self.missing), ("Unexpected", self.unexpected)
        lines = [f"{kind} key(s): {', '.join(few(map(repr, it)))}." for kind, it in lists if it]
        return lines + few(f"{name!r} {reason}." for name, reason in self.reasons.items())


class LoadError(MismatchError, RuntimeError):
    """The weights do not fit the module, which has not been changed."""


def few(lines: Iterable[str]) -> list[str]:
    lines = list(lines)
    return lines if len(lines) <= _MOST else [*lines[:_MOST], f"and {len(lines) - _MOST} more"]
