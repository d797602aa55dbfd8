"""The options of a client or an adapter, and the configuration that they make."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._errors import ModrailError
from ._values import Json, Notice, Tool

StrPath = str | os.PathLike[str]
Plugins = Sequence[StrPath | Mapping[str, Any]]

# What a program does for Mods if it takes every step that the client offers.
AGENT_LOOP = ("toolCalls", "modTools", "turns", "systemPrompt", "toolDescriptions", "modelSteps")


class Options(TypedDict, total=False):
    """The keyword arguments that every client and adapter takes."""

    standard: Mapping[str, str | tuple[str, Mapping[str, str]]]
    """Claude Code's name of each tool that has one: `{"sh": "Bash", "view": ("Read", {"path": "file_path"})}`."""
    settings: Mapping[str, Any]
    cwd: StrPath
    store: StrPath
    config: Mapping[str, Any]
    """Further parameters of `session/start`, as the protocol spells them."""
    on_notice: Callable[[Notice], None]
    """Is called on any thread, and must not use the client."""
    binary: StrPath
    isolation: Literal["process", "thread"]


def check_options(plugins: Plugins, options: Options) -> None:
    """A misspelt option could leave a guard off, so it is refused."""
    if unknown := sorted(options.keys() - Options.__optional_keys__):
        raise TypeError(f"unknown options: {', '.join(unknown)}")
    if isinstance(plugins, str):
        raise TypeError("`plugins` must be a list of folders")


def _tool_config(tool: Tool, options: Options) -> Json:
    mapping = options.get("standard", {}).get(tool.name)
    standard, arguments = mapping if isinstance(mapping, tuple) else (mapping, {})
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "standard": standard,
        "arguments": dict(arguments),
    }


def session_config(plugins: Plugins, tools: Sequence[Tool], capabilities: Sequence[str], options: Options) -> Json:
    names = [tool.name for tool in tools]
    if unknown := [name for name in options.get("standard", {}) if name not in names]:
        raise ModrailError(f"`standard` names {unknown}, but the tools are {names}. Give the others in `tools`.", "badInput")
    config = {
        "plugins": [dict(plugin) if isinstance(plugin, Mapping) else os.path.abspath(plugin) for plugin in plugins],
        "tools": [_tool_config(tool, options) for tool in tools],
        "capabilities": list(capabilities),
        "settings": dict(options.get("settings", {})),
        "cwd": os.path.abspath(options.get("cwd", ".")),
        "store": os.path.abspath(options["store"]) if "store" in options else None,
    }
    return {**config, **options.get("config", {})}
