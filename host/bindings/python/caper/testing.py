"""The pytest fixtures `card` and `afu`, and the marker `caper` that configures them.

docs/libraries/python.md describes them.
"""

import glob
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest

import caper

_CARD_KEYWORDS = {"speed", "profile", "settings", "server"}
_KEYWORDS = _CARD_KEYWORDS | {"chaos", "flags", "timeout", "ignore_faults"}
_DEFAULT_TIMEOUT = 60

_Builder = Callable[[tuple[Path, ...], tuple[str, ...]], Path]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("caper")
    group.addoption(
        "--caper-afu",
        action="append",
        metavar="AFU",
        help="a module, a built-in name or a source file, in place of the tests' own",
    )
    group.addoption(
        "--caper-chaos",
        type=int,
        metavar="N",
        help="repeat each test that uses a card under chaos, with the seeds 1 to N",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"caper(*afu, {', '.join(sorted(_KEYWORDS))}): what the fixtures card and afu simulate",
    )


def _keywords(node: pytest.Item) -> dict[str, Any]:
    """Those of a test's own marker win over those of its class and module."""
    keywords: dict[str, Any] = {}
    for marker in node.iter_markers("caper"):
        keywords = {**marker.kwargs, **keywords}
    if unknown := sorted(keywords.keys() - _KEYWORDS):
        known = ", ".join(sorted(_KEYWORDS))
        pytest.fail(f"the marker caper has no keyword {unknown[0]}, only {known}", pytrace=False)
    return keywords


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "chaos_seed" not in metafunc.fixturenames:
        return
    chaos = metafunc.config.getoption("caper_chaos")
    if chaos is None:
        chaos = _keywords(metafunc.definition).get("chaos")
    if chaos:
        seeds = [None, *range(1, chaos + 1)] if isinstance(chaos, int) else list(chaos)
        names = ["calm" if seed is None else f"seed{seed}" for seed in seeds]
        metafunc.parametrize("chaos_seed", seeds, ids=names)


@pytest.fixture
def chaos_seed() -> int | None:
    """The seed of this repetition, or None without chaos."""
    return None


@pytest.fixture(scope="session")
def _caper_builder(tmp_path_factory: pytest.TempPathFactory) -> _Builder:
    @cache
    def built(sources: tuple[Path, ...], flags: tuple[str, ...]) -> Path:
        module = tmp_path_factory.mktemp("caper") / "design.afu"
        caper.build(module, *sources, flags=flags)
        return module

    return built


def _chosen_afu(request: pytest.FixtureRequest, builder: _Builder) -> Path | str | int:
    names, folder = request.config.getoption("caper_afu"), request.config.invocation_params.dir
    if not names:
        markers = request.node.iter_markers("caper")
        names = next((marker.args for marker in markers if marker.args), ())
        folder = request.path.parent
    if not names:
        return 0
    files = []
    for name in map(str, names):
        if len(names) == 1 and not {".", "/", "*"} & set(name):
            return name
        found = [name] if (folder / name).exists() else sorted(glob.glob(name, root_dir=folder))
        if not found:
            pytest.fail(f"no file matches {folder / name}", pytrace=False)
        files += [folder / each for each in found]
    if len(files) == 1 and files[0].suffix in (".afu", ".so"):
        return Path(files[0])
    return builder(tuple(files), tuple(_keywords(request.node).get("flags", ())))


class _WatchedCard(caper.Card):
    """Keeps its contexts for the end of the test, and attaches as the marker says."""

    def __init__(self, afu: Path | str | int, seed: int | None, keywords: dict[str, Any]) -> None:
        options = {name: keywords[name] for name in _CARD_KEYWORDS & keywords.keys()}
        super().__init__(afu, chaos_seed=seed, **options)
        self.contexts: list[caper.Context] = []
        self._defaults = {
            "timeout": keywords.get("timeout", _DEFAULT_TIMEOUT),
            "ignore_faults": keywords.get("ignore_faults", False),
        }

    def attach(self, wed: Any = 0, **keywords: Any) -> caper.Context:
        context = super().attach(wed, **self._defaults | keywords)
        self.contexts.append(context)
        return context


_CARD = pytest.StashKey[_WatchedCard]()


@pytest.fixture
def card(
    request: pytest.FixtureRequest, chaos_seed: int | None, _caper_builder: _Builder
) -> Iterator[caper.Card]:
    """A new card, with the AFU of --caper-afu, of the marker, or else of `caper run`.

    A violation or bad address that the test has missed fails it.
    """
    chosen = _chosen_afu(request, _caper_builder)
    made = request.node.stash[_CARD] = _WatchedCard(chosen, chaos_seed, _keywords(request.node))
    yield made
    del request.node.stash[_CARD]
    while made.contexts:
        made.contexts.pop().detach()


@pytest.fixture
def afu(card: caper.Card) -> caper.Context:
    """That card's AFU, attached."""
    return card.attach()


# This follows the test's own call. A failure in a teardown would leave the test counted as passed.
@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    try:
        for context in item.stash[_CARD].contexts if _CARD in item.stash else ():
            context._check_for_news()
    except caper.CardError as error:
        raise pytest.fail.Exception(f"{type(error).__name__}: {error}", pytrace=False) from None
