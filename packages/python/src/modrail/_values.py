"""The plain values that cross the client's interface."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Json = Any
Input = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    """A tool as the model is offered it. `plugin` is the Mod that has registered it, if it is not the agent's."""

    name: str
    description: str = ""
    input_schema: dict[str, Any] | None = None
    plugin: str | None = None


class Approval(TypedDict):
    """A question for a person: may the tool run with this input? It is plain JSON, so it can be stored."""

    id: str
    tool: str
    input: Input
    reason: str


@dataclass(frozen=True)
class Verdict:
    """The agent's own say on an input. Mods can only make it stricter."""

    decision: Literal["allow", "ask", "deny"]
    reason: str = ""


@dataclass(frozen=True)
class Outcome:
    """How a call has ended."""

    kind: Literal["native", "supplied", "denied", "refused", "failed"]
    value: Any
    """The tool's own object if `kind` is `native`. Otherwise it is what the model should read in its place."""
    is_error: bool
    by: str | None = None
    """The Mod that has decided it."""
    context: list[str] = field(default_factory=list)
    """What the model should read after the value."""
    original: Any = None
    """What the tool had returned, if a Mod has made the value of that."""


@dataclass(frozen=True)
class Usage:
    """The tokens of one request. `input_tokens` leaves out those that a cache has read or written."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @classmethod
    def of_totals(cls, all_input: int, output: int, cache_read: int, cache_write: int) -> "Usage":
        """For a provider that counts cached tokens as input too."""
        return cls(max(0, all_input - cache_read - cache_write), output, cache_read, cache_write)


@dataclass(frozen=True)
class ToolUse:
    """A call in a reply of the model."""

    id: str
    name: str
    input: Input


@dataclass(frozen=True)
class Reply:
    """A reply of the model."""

    text: str = ""
    calls: list[ToolUse] = field(default_factory=list)
    usage: Usage | None = None
    model: str | None = None


@dataclass(frozen=True)
class Command:
    """A slash command of a Mod."""

    name: str
    plugin: str | None
    description: str
    argument_hint: str | None


@dataclass(frozen=True)
class CommandOutput:
    """`text` is for the user, and `prompt` is for a turn that the command wants begun."""

    text: str | None
    prompt: str | None
    exit_code: int | None


@dataclass(frozen=True)
class Notice:
    """Something that a Mod or the server has to say. `fields` is the whole notification."""

    kind: str
    message: str
    fields: dict[str, Any]
