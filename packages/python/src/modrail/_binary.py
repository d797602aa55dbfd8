"""Finds the `modrail` program that was installed with this package."""

from importlib import metadata
from pathlib import Path

from ._errors import ModrailError


def _candidates() -> list[Path]:
    site = Path(__file__).parent.parent
    # The installer's record says where the scripts went, whatever the scheme.
    records = (file for found in metadata.distributions(name="modrail", path=[str(site)]) for file in found.files or ())
    recorded = [site / file for file in records if file.name == "modrail"]
    # `pip install --target` moves them after it has written that record.
    return [site / "bin" / "modrail", *recorded]


def find_binary() -> Path:
    """The program of this installation. `PATH` is not searched, since it may lead to another version."""
    candidates = _candidates()
    for path in candidates:
        if path.is_file():
            return path.resolve()
    places = ", ".join(map(str, candidates))
    raise ModrailError(f"The modrail program is not at {places}. Install the wheel again, or give `binary=`.")
