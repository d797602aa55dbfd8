"""Notices as records of the logger `modrail`."""

import logging

from ._values import Notice

logger = logging.getLogger("modrail")

# Any other kind may mean that a guard is off, so it is a warning, which Python shows with no setup.
_LEVELS = {
    "log": logging.INFO,
    "status": logging.INFO,
    "toast": logging.INFO,
    "invalidated": logging.DEBUG,
    "step": logging.DEBUG,
    "ended": logging.ERROR,
}


def log_notice(notice: Notice) -> None:
    """The default for `on_notice`. The record's attribute `notice` has the notice itself."""
    level = logging.DEBUG if notice.fields.get("isDebug") else _LEVELS.get(notice.kind, logging.WARNING)
    logger.log(level, "%s", notice.message, extra={"notice": notice})
