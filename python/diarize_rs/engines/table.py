"""The engines by name, and the one check of the options that each is given."""

from ..errors import OptionError
from ..options import CallOptions, EngineName, LoadOptions, changed_fields
from .base import Engine, Use
from .clustering.community1 import Community1
from .clustering.pyannote import Pyannote
from .eend import Nemotron3, Sortformer

ENGINES: dict[EngineName, type[Engine]] = {
    "community1": Community1,
    "pyannote": Pyannote,
    "sortformer": Sortformer,
    "nemotron3": Nemotron3,
}

# Every engine takes the other options of loading, as far as its networks allow.
_LOAD_OPTIONS_OF_SOME = ("exact", "preset")


def require_taken(
    engine: EngineName, use: Use | None, loading: LoadOptions, options: CallOptions
) -> None:
    """Refuse an option that an engine does not take for `use`, or for any use if that is None."""
    takes = ENGINES[engine].takes
    if use is not None and use not in takes:
        able = ", ".join(name for name, other in ENGINES.items() if use in other.takes)
        raise OptionError(f"the {engine} engine has no {use}; use {able}")
    is_online = options.clustering == "online" and "online clustering" in takes
    if is_online and use == "files":
        use = "online clustering"
    given = [name for name in changed_fields(loading) if name in _LOAD_OPTIONS_OF_SOME]
    given += changed_fields(options)
    if is_online and use == "streams":
        given.remove("clustering")
    for name in given:
        shown = "a number of speakers" if name == "bounds" else name
        uses = [own for own, names in takes.items() if name in names]
        if not uses:
            raise OptionError(f"{shown} does not apply to the {engine} engine")
        if use is not None and use not in uses:
            raise OptionError(f"{shown} does not apply to {use}, only to {' and '.join(uses)}")
    # A pipeline that could serve nothing is refused when it is made.
    if use is None and (is_online or not any({*given} <= {*names} for names in takes.values())):
        require_taken(engine, "files", loading, options)
