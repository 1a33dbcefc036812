"""The kinds of load: which lines the agents work on, and what they do there."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import groupby

from patchdiff_hub.hub.swarm import sources
from patchdiff_hub.hub.swarm.sources import Source

FUNCTION_LINES = 40  # The hot function is the one whose editable lines come closest to this.
MIXED_FILES = 12
MIXED_STEPS = {
    "replace": 30,
    "read": 25,
    "replace_symbol": 22,
    "search": 10,
    "outline": 5,
    "graph": 5,
    "status": 2,
    "save": 1,
}


@dataclass(slots=True)
class Spot:
    """A line that is edited, and what the agents have been told about it."""

    path: str
    source: Source
    number: int
    text: str
    acknowledged: int = 0
    unanswered: int = 0


@dataclass(frozen=True)
class Shape:
    spots: Callable[[int], list[list[Spot]]]  # For a number of agents, each one's lines.
    steps: Mapping[str, int]  # Methods of `Agent`, by weight.


def _spots(path: str, source: Source) -> list[Spot]:
    return [Spot(path, source, number, code) for number, code in source.lines.items()]


def _in_functions(path: str, source: Source) -> list[Spot]:
    return [spot for spot in _spots(path, source) if spot.number in source.functions]


def _deal(spots: list[Spot], agents: int) -> list[list[Spot]]:
    """Neighbouring lines go to different agents. They share a line only if there are too few."""
    return [spots[agent % len(spots) :: agents] for agent in range(agents)]


def _own_files(agents: int) -> list[list[Spot]]:
    return [_spots(path, source) for path, source in sources.ordinary_modules(agents).items()]


def _one_file(agents: int) -> list[list[Spot]]:
    source = sources.large_module()
    return _deal(_spots(source.name, source), agents)


def _one_function(agents: int) -> list[list[Spot]]:
    source = sources.large_module()
    spots = _in_functions(source.name, source)
    functions = [[*own] for _, own in groupby(spots, lambda spot: source.functions[spot.number])]
    return _deal(min(functions, key=lambda own: abs(len(own) - FUNCTION_LINES)), agents)


def _shared_files(agents: int) -> list[list[Spot]]:
    files = sources.ordinary_modules(MIXED_FILES).items()
    return _deal([spot for path, source in files for spot in _in_functions(path, source)], agents)


SHAPES = {
    "disjoint": Shape(_own_files, {"replace": 1}),
    "hot-file": Shape(_one_file, {"replace": 1}),
    "hot-function": Shape(_one_function, {"replace_symbol": 1}),
    "mixed": Shape(_shared_files, MIXED_STEPS),
}
