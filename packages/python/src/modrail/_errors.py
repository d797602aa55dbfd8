"""What can go wrong. A denied call is an outcome, and not an error."""


class ModrailError(Exception):
    """A request was refused or has failed. `kind` is the server's word for why, such as `load`."""

    def __init__(self, message: str, kind: str = "other") -> None:
        super().__init__(message)
        self.kind = kind


class ServerEnded(ModrailError):
    """The server or its session is gone, so no more tools are run. Make a new client to go on."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "ended")


class PromptDropped(ModrailError):
    """A Mod has kept the prompt from the model. The message is for the user to read."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "dropped")


class TurnStopped(ModrailError):
    """A Mod has ended the turn before the model's answer."""

    def __init__(self, message: str = "A Mod has ended the turn.") -> None:
        super().__init__(message, "stopped")
