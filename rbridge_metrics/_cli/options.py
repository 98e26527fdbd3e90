"""The groups of flags that several commands share."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from cyclopts import Group, Parameter

from rbridge_metrics._cli.forms import FORMS, all_items
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import option
from rbridge_metrics._spec import ARGUMENTS, as_list

File = Annotated[str, Parameter(allow_leading_hyphen=True)]
Outputs = Annotated[list[Path], Parameter(name=("--output", "-o"))]
Flags = TypeVar("Flags")


def _with_flags(title: str, position: int) -> Callable[[type[Flags]], type[Flags]]:
    """Give a class a flag for each argument of this group, ahead of its own."""

    def completed(flags: type[Flags]) -> type[Flags]:
        added = {}
        for name, argument in ARGUMENTS.items():
            if argument.group != title:
                continue
            kind: Any = (
                Literal[argument.choices] if argument.choices else FORMS[argument.form].parsed_as
            )
            text = f"{argument.meaning} {argument.as_flag}".replace("`", "").strip()
            added[name] = Annotated[kind | None, Parameter(help=text)]
            setattr(flags, name, None)
        flags.__annotations__ = added | flags.__annotations__
        return Parameter(name="*", group=Group(title, sort_key=position))(dataclass(flags))

    return completed


@_with_flags("Columns and classes", 1)
class Columns:
    no_development: Annotated[bool | None, Parameter(help="No row was used in development.")] = None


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
    "End the report with room for a decision, its conditions and signatures."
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
    labels: list[str] | None = None
    "Another name for a model, class, group or column, as glm='Published score'. Repeat for more."

    @property
    def arguments(self) -> dict[str, Any]:
        arguments = given(self)
        if self.sections:
            arguments["sections"] = all_items(self.sections)
        return arguments


NO_READERS = ReaderFlags()
NO_COLUMNS = Columns()
NO_FIGURES = Figures()
NO_READING = Reading()
NO_DOCUMENT = DocumentFlags()


def given(flags: object) -> dict[str, Any]:
    return {name: value for name, value in vars(flags).items() if value is not None}


def refuse_without_report(document: DocumentFlags, output: list[Path] | None) -> None:
    """Refuse a flag about the document if no document is to be written."""
    unused = list(given(document))
    if unused and not output:
        raise InputError(f"{option(unused[0])} is for a report. Name one with -o.")


def arguments(reading: Reading, *others: Columns | Figures) -> dict[str, Any]:
    """Return the arguments of a `Spec`, from these flags and else from the TOML file."""
    flags = {name: value for group in (*others, reading) for name, value in vars(group).items()}
    settings = read_settings(reading.config) if reading.config else {}
    values = {name: settings[name] for name in ARGUMENTS if name in flags and name in settings}
    for name, argument in ARGUMENTS.items():
        if flags.get(name) is not None:
            values[name] = FORMS[argument.form].read(flags[name])
    for name in ("require", "warn"):  # a flag must not take away a gate that the file sets
        if name in values and name in settings:
            values[name] = list(dict.fromkeys([*as_list(settings[name]), *as_list(values[name])]))
    if flags.get("no_development"):
        if flags["development"]:
            raise InputError("Pass either --development or --no-development, not both.")
        values["development"] = False
    return values


def read_settings(path: Path) -> dict[str, Any]:
    """Return a TOML file's keys, by the names of the flags where Python's arguments differ."""
    try:
        content = tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    settings = {key.replace("-", "_"): value for key, value in content.items()}
    if isinstance(settings.get("previous"), str):
        settings["previous"] = path.expanduser().parent / Path(settings["previous"]).expanduser()
    if "path" in settings:
        settings["output"] = settings.pop("path")
    if "check_r" in settings:
        check = settings.pop("check_r")
        settings |= {"no_r": check is False, "all": check == "all"}
    return settings
