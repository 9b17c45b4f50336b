"""Recognises a table's header, and works out which cell feeds which channel."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from auvdiag.channels import ANGLES, CHANNELS, MAX_CHANNELS, MAX_NAME_LENGTH
from auvdiag.decode import units
from auvdiag.decode.cells import MAX_LINE, SEPARATORS, split
from auvdiag.decode.profile import Profile, Time, builtin_profiles
from auvdiag.errors import MalformedError

TIME_TITLE = re.compile(r"(t|time|time_?stamp|date_?time|elapsed|time_boot)(_(?P<unit>[mun]?s))?")
# A plain number or a control character: such a line is a damaged row, not a header.
_NO_TITLE = re.compile(r"^-?\d+\.\d+$|[\x00-\x08]")
# Names a column by its place, for one whose title is empty or not its alone.
_BY_PLACE = re.compile(r"column([1-9][0-9]{0,5})")
_BRACKETED = re.compile(r"(.+?) ?[(\[]([^()\[\]]*)[)\]]")


class Source(Struct, frozen=True):
    channel: str
    index: int
    gain: float = 1.0
    offset: float = 0.0
    # Text in a column that nobody asked for is no fault of the row.
    asked_for: bool = True


class Layout(Struct, frozen=True):
    profile: Profile
    separator: str
    titles: tuple[str, ...]
    sources: tuple[Source, ...]
    time_index: int | None
    seq_index: int | None
    mode_index: int | None
    # Of w, x, y and z. Empty where there is no quaternion.
    quaternion_indices: tuple[int, ...]


def name_and_unit(title: str) -> tuple[str, str | None]:
    """`Roll Rate (rad/s)` is roll_rate, in rad/s."""
    title = " ".join(title.split()).lstrip("# ")
    match = _BRACKETED.fullmatch(title) if len(title) < 200 else None
    name, unit = (match[1], match[2]) if match else (title, None)
    return re.sub(r"[ -]+", "_", name.casefold()), unit


def key(title: str) -> str:
    """What is left of a title once letter case, spaces and underscores are set aside."""
    return "".join(title.casefold().split()).replace("_", "").replace("#", "").replace("-", "")


_CHANNEL_BY_KEY = {key(name): name for name in CHANNELS}


def channel_named(title: str) -> str | None:
    return _CHANNEL_BY_KEY.get(key(name_and_unit(title)[0]))


def match_header(line: str, profile: Profile | None, time: Time | None = None) -> Layout | None:
    """The layout, if this line is a header. Raises MalformedError for a header that cannot be used."""
    for separator in SEPARATORS if len(line) <= MAX_LINE else ():
        titles = split(line.lstrip("# "), separator)
        # Spaces separate only where nothing else could; that also admits a table of one column.
        if any(other in line for other in SEPARATORS[:-1]) if separator == " " else len(titles) < 2:
            continue
        keys = {key(title) for title in titles}
        if profile is None:
            chosen = _recognise(keys) or _native(titles, separator, time)
        else:
            wanted = _wanted(profile)
            if wanted & keys:
                keys |= {f"column{number}" for number in range(1, len(titles) + 1)}
            chosen = profile if 2 * len(wanted & keys) > len(wanted) or _has_core(profile, keys) else None
        if chosen is not None:
            return lay_out(titles, separator, chosen)
    return None


def lay_out(titles: Sequence[str], separator: str, profile: Profile) -> Layout:
    keys = [key(title) for title in titles]

    def find(column: str) -> int:
        places = _places(column, keys)
        if len(places) != 1:
            raise MalformedError(f"the header has {len(places) or 'no'} columns named {column!r}")
        return places[0]

    time_index, seq_index = (it if it is None else find(it) for it in (profile.time.column, profile.time.seq))

    def find_all(*columns: str) -> tuple[int, ...]:
        lacking = profile.optional and not all(_places(column, keys) for column in columns)
        return () if lacking else tuple(map(find, columns))

    mode_index = next(iter(find_all(*filter(None, [profile.mode_column()]))), None)
    quaternion = find_all(*profile.quaternion.columns) if profile.quaternion else ()
    sources = []
    for channel, source in profile.sources().items():
        sources += [Source(channel, index, *source.conversion(channel)) for index in find_all(source.column)]
    taken = {time_index, seq_index, mode_index, *quaternion, *(source.index for source in sources)}
    for index, title in enumerate(titles if profile.pass_through else ()):
        if index not in taken and keys[index]:
            sources.append(_passed_through(title, index))
    names = [source.channel for source in sources] + sorted(ANGLES if quaternion else ())
    if len(names) > MAX_CHANNELS:
        raise MalformedError(f"it has over {MAX_CHANNELS} channels; choose among them with a profile")
    if twice := [name for name in names if names.count(name) > 1]:
        raise MalformedError(f"the header has more than one column for {twice[0]!r}")
    return Layout(
        profile, separator, tuple(titles), tuple(sources), time_index, seq_index, mode_index, quaternion
    )


def _places(column: str, keys: Sequence[str]) -> list[int]:
    """The indices of the columns that a profile's name for one may mean."""
    wanted = key(column)
    if wanted not in keys and (match := _BY_PLACE.fullmatch(wanted)) and int(match[1]) <= len(keys):
        return [int(match[1]) - 1]
    return [index for index, each in enumerate(keys) if each == wanted]


def _passed_through(title: str, index: int) -> Source:
    name, unit = name_and_unit(title)
    if len(name) > MAX_NAME_LENGTH:
        raise MalformedError(f"the name of column {index + 1} is over {MAX_NAME_LENGTH} characters long")
    channel = channel_named(title)
    try:
        return Source(channel or name, index, units.factor(channel or name, unit), asked_for=bool(channel))
    except ValueError as error:
        raise MalformedError(str(error)) from None


def _wanted(profile: Profile) -> set[str]:
    columns = (profile.time.column, *(source.column for source in profile.sources().values()))
    columns += profile.quaternion.columns if profile.quaternion else ()
    return {key(column) for column in columns if column is not None}


def _has_core(profile: Profile, keys: set[str]) -> bool:
    return key(profile.time.column or "\0") in keys and len(_wanted(profile) & keys) > 1


def _recognise(keys: set[str]) -> Profile | None:
    """A built-in profile fits if the header has most of its columns, and most of those not named as ours."""
    for profile in builtin_profiles().values():
        wanted = _wanted(profile)
        telling = wanted - _CHANNEL_BY_KEY.keys()
        if 3 * len(wanted & keys) >= 2 * len(wanted) and 2 * len(telling & keys) > len(telling):
            return profile
    return None


def _native(titles: Sequence[str], separator: str, time: Time | None) -> Profile | None:
    """The profile of a table that uses our names. `time` applies unless a title states the time's unit."""
    if len(titles) > 16 * MAX_CHANNELS or any(_NO_TITLE.search(title.strip()) for title in titles):
        return None
    known = any(map(channel_named, titles))
    if separator == " " and not known:
        return None
    seq = next((title for title in titles if key(title) == "seq"), None)
    mode = next((title for title in titles if key(title) == "flightmode"), None)
    for title in sorted(titles, key=lambda it: name_and_unit(it)[0] != "t"):
        name, unit = name_and_unit(title)
        if not (match := TIME_TITLE.fullmatch(name)) or not (known or name == "t"):
            continue
        unit = (unit or match["unit"] or "").casefold().replace("μ", "u")
        if unit and unit not in units.SECONDS:
            raise MalformedError(f"time cannot be in {unit!r}; its units are {', '.join(units.SECONDS)}")
        if unit or (name == "t" and (time is None or time.column != title.strip())):
            return Profile(time=Time(title, unit or "s", seq=seq), pass_through=True, mode=mode)
    if time is None or time.column not in (None, *map(str.strip, titles)):
        return None
    is_ours = known or key(time.column or "") == "t"
    return Profile(time=replace(time, seq=seq), pass_through=True, mode=mode) if is_ours else None
