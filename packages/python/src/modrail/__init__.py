"""Runs Mods in a Python agent. This is a client of `modrail serve`, which holds every rule.

The adapters are `modrail.langchain`, `modrail.pydantic_ai` and `modrail.openai_agents`.
"""

from ._binary import find_binary
from ._call import AsyncCall, is_cancelled
from ._errors import ModrailError, PromptDropped, ServerEnded, TurnStopped
from ._notices import log_notice
from ._options import Options
from ._session import AsyncMods
from ._sync import Call, Mods, Turn
from ._turn import AsyncTurn
from ._values import Approval, Command, CommandOutput, Notice, Outcome, Reply, Tool, ToolUse, Usage, Verdict

__all__ = [
    "Approval",
    "AsyncCall",
    "AsyncMods",
    "AsyncTurn",
    "Call",
    "Command",
    "CommandOutput",
    "ModrailError",
    "Mods",
    "Notice",
    "Options",
    "Outcome",
    "PromptDropped",
    "Reply",
    "ServerEnded",
    "Tool",
    "ToolUse",
    "Turn",
    "TurnStopped",
    "Usage",
    "Verdict",
    "find_binary",
    "is_cancelled",
    "log_notice",
]
