"""Which column is the clock, which the drum and which the cab, and in what unit."""

import re
from dataclasses import dataclass

from rollwise import units
from rollwise.errors import RollwiseError
from rollwise.roller.intake.source import Source
from rollwise.tables import names

_TIME_WORD = r"(time(stamp|s)?|datetime|elapsed|clock|zeit|temps|tiempo|tid)"
_TIME_UNIT = r"([mμun]?s|secs?|seconds|millis|micros)"
_TIME = re.compile(rf"{_TIME_WORD}\b.*|(t ?)?{_TIME_UNIT}|t|x value")
_COUNTER = re.compile(r"(sample|index|idx|row|n|no|nr|seq)( (no|nr|number|index))?|column 1|unnamed 0|")
_VIBRATION = re.compile(r"\b(acc\w*|vib\w*|ch|chan|channel|ai|signal|sensor|voltage|a?z|vertical)\b")
_AXIS = re.compile(r"\b(a|acc|accel)?[xy]\b")
_NOT_ACCELERATION = re.compile(
    r"[(\[_ ](m?m[/_]s|km[/_]?h|[km]ph|in/s|ips|mm|[uμ]m|mils?|hz|rpm|°?[cf])[)\]]?$"
)


@dataclass(frozen=True)
class Channels:
    time: int | None
    signals: list[int]  # the drum, then the cab if there is one


def words(name: str) -> str:
    """`DrumAccel_1 (g)` as `drum accel 1 g`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|(?<=[^\W\d])(?=\d)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", names.folded(spaced)))


def choose(source: Source, drum: str | None, cab: str | None) -> Channels:
    spoken = [words(name) for name in source.names]
    clocks = [place for place, name in enumerate(source.names) if _is_clock(name, source)]
    counters = [place for place, name in enumerate(spoken) if _COUNTER.fullmatch(name)]
    timeless = [place for place in range(len(spoken)) if place not in clocks]
    signals = [place for place in timeless if place not in counters] or timeless
    if not signals:
        raise RollwiseError(
            f"{source.path} holds no vibration channel. A recording needs one, such as drum_g."
        )
    # Beside a date and time, a count of seconds is the finer clock.
    time = max(
        clocks, key=lambda place: bool(re.search(rf"\b{_TIME_UNIT}$|elapsed", spoken[place])), default=None
    )
    no_cab = cab is not None and names.folded(cab) == "none"
    drums = [_asked(source, signals, drum, "--drum")] if drum else _called(source, signals, "drum")
    others = [place for place in signals if not drum or place not in drums]
    cabs = [_asked(source, signals, cab, "--cab")] if cab and not no_cab else _called(source, others, "cab")
    if not drums:
        drums, cabs = _by_order(source, signals, cabs, no_cab)
    if len(drums) != 1:
        raise _question(source, signals, "drum")
    if len(cabs) > 1 and not no_cab:
        raise _question(source, signals, "cab")
    if drums == cabs and not no_cab:
        raise RollwiseError(
            f"{source.path}: '{source.names[drums[0]]}' cannot be both drum and cab. Use --drum."
        )
    return Channels(time, drums if no_cab else drums + cabs)


def _is_clock(name: str, source: Source) -> bool:
    if source.only_signals:  # in a MAT file, `X105_DE_time` is a signal, and `run.time` a clock
        return bool(_TIME.fullmatch(words(re.split(r"[./](?![^(]*\))", name)[-1])))
    spoken = words(name)
    return bool(_TIME.fullmatch(spoken) or re.search(rf"\b{_TIME_WORD}\b", spoken))


def _called(source: Source, signals: list[int], part: str) -> list[int]:
    found = [place for place in signals if re.search(rf"\b{part}(in)?\b", words(source.names[place]))]
    found = [place for place in found if not _NOT_ACCELERATION.search(names.folded(source.names[place]))]
    return [place for place in found if names.key(source.names[place]) == f"{part}g"] or found


def _by_order(
    source: Source, signals: list[int], cabs: list[int], no_cab: bool
) -> tuple[list[int], list[int]]:
    """Of one or two channels that do not say, the first is the drum."""
    rest = [place for place in signals if place not in cabs]
    titles = [source.names[place] for place in rest]
    vibration = all(_VIBRATION.search(words(name)) or units.acceleration_unit_in(name) for name in titles)
    two_axes = len(rest) > 1 and not no_cab and any(_AXIS.search(words(name)) for name in titles)
    if len(signals) > 2 or two_axes or not (vibration or source.only_signals):
        return [], cabs
    return rest[:1], cabs or rest[1:]


def _asked(source: Source, signals: list[int], choice: str, option: str) -> int:
    found = names.matches(choice, source.names)
    if len(found) == 1:
        return found[0]
    if choice.isdecimal() and 1 <= int(choice) <= len(signals):
        return signals[int(choice) - 1]
    problem = "several channels" if found else "no channel"
    raise RollwiseError(
        f"{source.path} has {problem} '{choice}'. Give {option} one of: {_menu(source, signals)}."
    )


def _menu(source: Source, signals: list[int]) -> str:
    return names.listed([f"{number} '{source.names[place]}'" for number, place in enumerate(signals, 1)])


def _question(source: Source, signals: list[int], part: str) -> RollwiseError:
    return RollwiseError(
        f"{source.path} has no column {part}_g, and which channel is the {part} cannot be told. "
        f"Give --{part} a name or number: {_menu(source, signals)}."
    )


def g_per_unit(source: Source, column: int, given: str | None) -> float | None:
    """The factor that turns a channel into g, or None if neither the file nor the user says."""
    name = source.names[column]
    stated, asked = units.acceleration_unit_in(name), given and units.acceleration_unit(given)
    if not stated and _NOT_ACCELERATION.search(names.folded(name)):
        raise RollwiseError(f"{source.path}: '{name}' is not an acceleration. Choose a channel in g or m/s2.")
    if stated and asked and stated != asked:
        raise RollwiseError(
            f"{source.path}: '{name}' is in {stated}, but --unit says {asked}. "
            "Leave --unit out, or rename the column."
        )
    unit = stated or asked
    return units.G_PER_UNIT[unit] if unit and source.has_scale else None
