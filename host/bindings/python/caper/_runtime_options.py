"""ONNX Runtime's providers and options, each of which a session honours or refuses."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from caper._card import Design
from caper._errors import Error, InputError
from caper._session_options import SessionOptions

CAPER, CPU = "CaperExecutionProvider", "CPUExecutionProvider"

# These tune ONNX Runtime's own threads, memory and log, or ask for what Caper always does.
_WITHOUT_EFFECT = {
    "enable_cpu_mem_arena",
    "enable_mem_pattern",
    "enable_mem_reuse",
    "execution_mode",
    "execution_order",
    "inter_op_num_threads",
    "log_severity_level",
    "log_verbosity_level",
    "logid",
    "only_execute_path_to_fetches",
    "profile_file_prefix",
    "use_deterministic_compute",
    "use_per_session_threads",
}
_ADVICE = {
    "enable_profiling": "pass measure_layers=True to run(), and read last_report",
    "optimized_model_filepath": "Caper saves no optimised model",
}
# ONNX Runtime can't list the entries that were set, so these are asked for by name.
_REFUSED_ENTRIES = (
    "ep.context_enable",
    "mlas.enable_gemm_fastmath_arm64_bfloat16",
    "optimization.enable_gelu_approximation",
    "session.disable_cpu_ep_fallback",
    "session.disable_quant_qdq",
    "session.model_external_initializers_file_folder_path",
    "session.set_denormal_as_zero",
    "session.strict_shape_type_inference",
)


def get_available_providers() -> list[str]:
    return [CAPER, CPU]


def _settings_of(options: object, what: str) -> dict[str, Any]:
    if isinstance(options, str | bytes | Mapping | Sequence):
        raise InputError(f"{what} takes ONNX Runtime's object of that kind, not {options!r}")
    names = (name for name in dir(options) if not name.startswith("_"))
    settings = {name: getattr(options, name) for name in names}
    return {n: v for n, v in settings.items() if n not in _WITHOUT_EFFECT and not callable(v)}


def _refuse_any(settings: Mapping[str, Any], what: str) -> None:
    for name, value in settings.items():
        if value:
            advice = _ADVICE.get(name, "Caper has nothing like it")
            raise InputError(f"{what}.{name} can't be honoured: {advice}")


def _threads_from(sess_options: Any) -> int | None:
    settings = _settings_of(sess_options, "sess_options")
    threads: int = settings.pop("intra_op_num_threads", 0)
    if int(settings.pop("graph_optimization_level", 1)) == 0:
        raise InputError(
            "sess_options.graph_optimization_level can't be ORT_DISABLE_ALL: Caper always folds "
            "constants and fuses layers"
        )
    _refuse_any(settings, "sess_options")
    if getattr(sess_options, "has_providers", bool)():
        raise InputError("the providers in sess_options can't be read: pass them as providers=")
    for key in _REFUSED_ENTRIES if hasattr(sess_options, "get_session_config_entry") else ():
        try:
            value = sess_options.get_session_config_entry(key)
        except RuntimeError:
            continue
        if value not in ("", "0"):
            raise InputError(f"the entry {key} of sess_options can't be honoured")
    return threads or None


def _named_providers(providers: Any, provider_options: Any) -> dict[str, Mapping[str, Any]]:
    if isinstance(providers, str) or not isinstance(providers or [], Sequence):
        raise InputError(f"providers is a list of names, or of (name, options), not {providers!r}")
    entries = list(providers or ())
    if provider_options:
        if isinstance(provider_options, Mapping) or len(provider_options) != len(entries):
            raise InputError("provider_options is a list with a dict for each of the providers")
        entries = list(zip(entries, provider_options, strict=True))
    named: dict[str, Mapping[str, Any]] = {}
    for entry in entries:
        match entry:
            case str(name):
                named.setdefault(name, {})
            case (str(name), Mapping() as options):
                named.setdefault(name, options)
            case _:
                raise InputError(f"a provider is a name, or a name and a dict, not {entry!r}")
    return named


def _keywords_from(options: Mapping[str, Any]) -> dict[str, Any]:
    """It takes the strings of the plug-in provider's options too."""
    keywords = dict(options)
    for name in keywords.keys() & {"threads", *Design.__annotations__}:
        try:
            keywords[name] = int(keywords[name])
        except (TypeError, ValueError):
            raise InputError(f"the option {name} can't be {keywords[name]!r}") from None
    if sizes := {name: keywords.pop(name) for name in options.keys() & Design.__annotations__}:
        keywords["design"] = Design(**sizes)
    if isinstance(keywords.get("settings"), str):
        keywords["settings"] = keywords["settings"].replace(",", " ").split()
    return keywords


def options_from(
    sess_options: object, providers: object, provider_options: object, keywords: Mapping[str, Any]
) -> tuple[list[str], SessionOptions]:
    """The providers that the session will use, and its options."""
    named = _named_providers(providers, provider_options)
    usable = [name for name in named if name in (CAPER, CPU)]
    if others := [name for name in named if name not in usable]:
        message = f"Caper has no {' or '.join(others)}, only {CAPER} and {CPU}"
        if not usable:
            raise InputError(message)
        warnings.warn(message, stacklevel=3)
    for name in named.get(CPU, {}).keys() - {"use_arena"}:
        raise InputError(f"{CPU} has no option {name!r}")
    chosen = _keywords_from(named.get(CAPER, {}))
    for name in chosen.keys() & keywords.keys():
        if chosen[name] != keywords[name]:
            raise InputError(f"{name} is given as a keyword, and differently for the provider")
    chosen |= keywords
    threads = None if sess_options is None else _threads_from(sess_options)
    if chosen.get("threads") is None:
        chosen["threads"] = threads
    options = SessionOptions(chosen)
    # A keyword that describes the card asks for it too.
    if usable[:1] != [CPU] or keywords.keys() - {"threads"}:
        return [CAPER, CPU], options
    warnings.warn(
        f"{CPU} comes first in providers, so every layer runs on the host and nothing is "
        f"modelled: to use the card, put {CAPER} before it or leave providers out",
        stacklevel=3,
    )
    options.keywords |= {"host_only": True, "precision": "float32"}
    return [CPU], options


def poll_for(run_options: Any) -> Callable[[], None] | None:
    """What a run calls between its layers, to see whether it should end."""
    if run_options is None:
        return None
    settings = _settings_of(run_options, "run_options")
    settings.pop("terminate", None)
    _refuse_any(settings, "run_options")

    def poll() -> None:
        if getattr(run_options, "terminate", False):
            raise Error("the run has ended, because run_options.terminate is set")

    return poll
