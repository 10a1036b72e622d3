"""The options of a graph's session, whichever framework the graph comes from."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from caper import _native
from caper._card import Design, Path, Precision, Speed, card_options, tensor_options
from caper._errors import InputError, ModelError
from caper._offload import Offload


class SessionKeywords(TypedDict, total=False):
    afu: Path
    speed: Speed
    profile: Path
    settings: Sequence[str]
    precision: Precision | None
    capabilities: str
    design: Design | None
    threads: int | None
    offload: Offload | Sequence[Offload] | None


class SessionOptions:
    def __init__(self, given: Mapping[str, Any]) -> None:
        known = SessionKeywords.__annotations__
        for name in given.keys() - known:
            raise InputError(f"there is no option {name!r}, only {', '.join(known)}")
        get = given.get
        self.keywords = card_options(
            get("afu", "tensor"), get("speed", "fast"), get("profile", "capi1"), get("settings", ())
        ) | tensor_options(
            get("precision"), get("capabilities", "everything"), get("design"), get("threads")
        )
        offload = get("offload") or []
        self.offloads = list(offload) if isinstance(offload, list | tuple) else [offload]
        for each in self.offloads:
            if not isinstance(each, Offload):
                raise InputError(f"offload takes a caper.Offload or a list of them, not {each!r}")

    def open(self, graph: _native.Graph, must_match: bool = False) -> _native.Session:
        """The session takes the graph's contents."""
        for offload, chosen in zip(self.offloads, graph.offload(self.offloads), strict=True):
            offload._session_keywords = self.keywords
            if must_match and not chosen:
                raise ModelError(f"the model has no node for {offload!r}")
        return _native.Session(graph, self.keywords)
