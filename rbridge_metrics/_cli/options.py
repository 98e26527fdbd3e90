"""Flags that several commands share, and a TOML file that takes their place."""

import csv
import inspect
import io
import os
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from cyclopts import App, Group, Parameter

from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import quoted, suggestion
from rbridge_metrics._spec import ARGUMENTS, Form

File = Annotated[str, Parameter(allow_leading_hyphen=True)]
Outputs = Annotated[list[Path], Parameter(name=("--output", "-o"))]
Flags = TypeVar("Flags")

_CONFIG = "--config"
_EVERY_MODEL = "*"
_PATHS = ("output", "logo", "templates")  # relative to the file that names them


def items(text: str) -> list[str]:
    """`a,b,c`; an item that holds a comma goes in double quotes."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def _all_items(texts: list[str]) -> list[str]:
    return [item for text in texts for item in items(text)]


def _assignments(flag: str, example: str, texts: list[str]) -> dict[str, float]:
    assigned = {}
    for item in _all_items(texts):
        name, _, value = item.rpartition("=")
        try:
            assigned[name.strip()] = float(value if name else "")
        except ValueError:
            raise InputError(
                f"{flag} cannot read {quoted(item)}. Write it like {example}."
            ) from None
    return assigned


def costs_in(texts: list[str]) -> dict[tuple[str, ...], float]:
    costs = _assignments("--costs", "yes:no=5", texts)
    if any(pair.count(":") != 1 for pair in costs):
        raise InputError("--costs takes TRUTH:PREDICTED=COST, such as yes:no=5,no:yes=1.")
    return {tuple(pair.split(":")): cost for pair, cost in costs.items()}


def _one_or_all(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values


def _thresholds(texts: list[str]) -> Any:
    """One to a flag, since 0,5 may be meant as a half."""
    by_model: dict[str, list[float]] = {}
    for text in texts:
        model, _, value = text.rpartition("=")
        try:
            by_model.setdefault(model.strip(), []).append(float(value))
        except ValueError:
            raise InputError(
                f"--threshold cannot read {quoted(text)}. Write it like 0.2 or MODEL=0.2, and "
                "repeat the flag for several."
            ) from None
    if "" in by_model and len(by_model) > 1:
        raise InputError("Name the model in every --threshold, as in MODEL=0.2, or in none.")
    return _one_or_all(by_model[""]) if "" in by_model else by_model


def _grades(texts: list[str]) -> Any:
    by_model = {model: name for model, sign, name in (t.partition("=") for t in texts) if sign}
    if len(by_model) < len(texts) > 1:
        raise InputError("Give --grade one column, or repeat it as MODEL=COLUMN.")
    return by_model or texts[0]


def _methods(texts: list[str]) -> Any:
    named = dict(item.partition("=")[::2] for item in _all_items(texts))
    return texts[0] if list(named.values()) == [""] else named


def _probabilities(texts: list[str]) -> Any:
    if len(texts) == 1:
        return items(texts[0])
    named = {name: items(rest) for name, _, rest in (each.partition("=") for each in texts)}
    if len(named) < len(texts) or not all(named.values()):
        raise InputError(
            "Give --probabilities one list of columns, a,b,c, or repeat it as NAME=a,b,c with "
            "another name for each model."
        )
    return named


# What the parser makes of a flag of each form, and what turns that into the argument.
_FORMS: dict[Form, tuple[Any, Callable[[Any], Any]]] = {
    "text": (str, str),
    "number": (float, float),
    "whole": (int, int),
    "repeated": (list[str], list),
    "one or repeated": (list[str], _one_or_all),
    "a,b,c": (str, items),
    "repeated a,b,c": (list[str], _all_items),
    "repeated or a,b,c": (list[str], lambda texts: texts if texts[1:] else items(texts[0])),
    "switch or repeated": (list[str], lambda names: _EVERY_MODEL in names or names),
    "name=text": (list[str], _methods),
    "name=number": (list[str], partial(_assignments, "--threshold-for", "precision=0.8")),
    "model=a,b,c": (list[str], _probabilities),
    "model=column": (list[str], _grades),
    "model=number": (list[str], _thresholds),
    "pair=number": (list[str], costs_in),
}


def _with_flags(title: str, place: int) -> Callable[[type[Flags]], type[Flags]]:
    """Give a class a flag for each argument of this group, ahead of its own."""

    def completed(flags: type[Flags]) -> type[Flags]:
        added = {}
        for name, each in ARGUMENTS.items():
            if each.group == title:
                kind: Any = Literal[each.choices] if each.choices else _FORMS[each.form][0]
                said = f"{each.meaning} {each.as_flag}".replace("`", "").strip()
                added[name] = Annotated[kind | None, Parameter(help=said)]
                setattr(flags, name, None)
        flags.__annotations__ = added | flags.__annotations__
        return Parameter(name="*", group=Group(title, sort_key=place))(dataclass(flags))

    return completed


@_with_flags("Columns and classes", 1)
class Columns:
    no_development: Annotated[bool | None, Parameter(help="All splits are held out.")] = None


@_with_flags("Figures", 2)
class Figures:
    pass


@_with_flags("Reading a file", 4)
class Reading:
    config: Annotated[
        Path | None,
        Parameter(help="A TOML file of arguments of evaluate and write_report. Flags override it."),
    ] = None


@Parameter(name="*", group=Group("The document", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class DocumentFlags:
    title: str | None = None
    "The title on the first page."
    author: str | None = None
    "The person or team responsible for the report."
    notes: str | None = None
    "Plain text for the first page."
    logo: Path | None = None
    "A PNG, JPEG or SVG file for the first page."
    sign_off: bool | None = None
    "End the report with lines for signatures."
    paper: Literal["a4", "letter"] | None = None
    "The page size of the PDF and the Word file. The default is a4."
    templates: Path | None = None
    "A folder of files that replace the templates of the same name."
    identify: bool | None = None
    "Print ids, a verified script in full, and the names and figures of parts under five persons."


@Parameter(name="*", group=Group("The readers", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class ReaderFlags:
    audience: str | None = None
    "Whose words, headline figures and sections: neutral (the default), clinical or credit."
    sections: list[str] | None = None
    "The sections to include, as a,b. summary alone is one page, and all is everything."
    time_unit: str | None = None
    "The unit of follow-up times, such as days."

    @property
    def arguments(self) -> dict[str, Any]:
        return given(self) | ({"sections": _all_items(self.sections)} if self.sections else {})


NO_READERS = ReaderFlags()
NO_COLUMNS, NO_FIGURES, NO_READING, NO_DOCUMENT = Columns(), Figures(), Reading(), DocumentFlags()


def given(flags: object) -> dict[str, Any]:
    return {name: value for name, value in vars(flags).items() if value is not None}


def arguments(reading: Reading, *others: Columns | Figures) -> dict[str, Any]:
    """Those of a `Spec`, from these flags and else from the TOML file."""
    flags = {name: value for each in (*others, reading) for name, value in vars(each).items()}
    settings = _settings(reading.config) if reading.config else {}
    found = {name: settings[name] for name in ARGUMENTS if name in flags and name in settings}
    for name, each in ARGUMENTS.items():
        if flags.get(name) is not None:
            found[name] = _FORMS[each.form][1](flags[name])
    if flags.get("no_development"):
        if flags["development"]:
            raise InputError("Pass either --development or --no-development, not both.")
        found["development"] = False
    return found


def with_switches(tokens: list[str]) -> list[str]:
    """Give a value to each flag that may stand alone and does. The input's path is no value."""
    forms = {"--" + name.replace("_", "-"): argument.form for name, argument in ARGUMENTS.items()}
    completed = []
    for token, following in zip(tokens, [*tokens[1:], "-"], strict=False):
        is_switch = forms.get(token) == "switch or repeated"
        if is_switch and (following.startswith("-") or os.path.exists(following)):  # noqa: PTH110
            token = f"{token}={_EVERY_MODEL}"
        completed.append(token)
    return completed


def with_config(app: App, tokens: list[str]) -> list[str]:
    """Add the TOML file's keys that are a command's own flags; `arguments` reads the others.

    One file serves every command, so a key that only other commands take is passed over.
    """
    tokens = [
        part for t in tokens for part in (t.split("=", 1) if t.startswith(f"{_CONFIG}=") else [t])
    ]
    if _CONFIG not in tokens[1:-1] or tokens[0] not in app:
        return tokens
    if tokens.count(_CONFIG) > 1:
        raise InputError(f"{_CONFIG} takes one file.")
    path = Path(tokens[tokens.index(_CONFIG) + 1]).expanduser()
    own = {name: _own_flags(app, name) for name in app if not name.startswith("-")}
    known = {*ARGUMENTS}.union(*own.values())
    typed = {"--output" if t == "-o" else t.partition("=")[0] for t in tokens}
    for key, value in _settings(path).items():
        if key not in known:
            fix = (
                "Name it on the command line." if key == "data" else suggestion(key, sorted(known))
            )
            raise InputError(f"{path} has the key {quoted(key)}, which is not an argument. {fix}")
        flag = "--" + key.replace("_", "-")
        if key in own[tokens[0]] and flag not in typed:
            tokens += [f"{flag}={text}" for text in _texts(key, value, path)]
    return tokens


def _own_flags(app: App, command: str) -> set[str]:
    """By their keys in TOML. Those that are made from the `Spec` are left out."""
    parameters = inspect.signature(app[command].default_command or print).parameters
    names = {name for name, each in parameters.items() if each.kind == each.KEYWORD_ONLY}
    names |= set(vars(NO_DOCUMENT)) if "document" in names else set()
    names |= set(vars(NO_READERS)) if "readers" in names else set()
    return names - {"columns", "figures", "reading", "document", "readers"}


def _settings(path: Path) -> dict[str, Any]:
    """By the names of the flags, where Python's arguments have others."""
    try:
        content = tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    settings = {key.replace("-", "_"): value for key, value in content.items()}
    if "path" in settings:
        settings["output"] = settings.pop("path")
    if "check_r" in settings:
        check = settings.pop("check_r")
        settings |= {"no_r": check is False, "all": check == "all"}
    return settings


def _texts(key: str, value: Any, path: Path) -> list[str]:
    """What follows a command's own flag, each time that it is given."""
    if isinstance(value, dict) and key == "costs":
        pairs = ((t, p, cost) for t, row in value.items() for p, cost in dict(row).items())
        return [_joined(f"{truth}:{called}={cost}" for truth, called, cost in pairs)]
    if isinstance(value, list) and key in ("levels", "probabilities"):
        return [_joined(value)]
    texts = list(map(str, value if isinstance(value, list) else [value]))
    return (
        [str(path.parent / Path(each).expanduser()) for each in texts] if key in _PATHS else texts
    )


def _joined(items: Iterable[object]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(items)
    return line.getvalue()
