"""Lets a TOML file take the place of a command's own flags."""

import csv
import inspect
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cyclopts import App

from rbridge_metrics._cli.options import NO_DOCUMENT, NO_READERS, read_settings
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import quoted, suggestion
from rbridge_metrics._spec import ARGUMENTS, IN_PYTHON_ONLY

_CONFIG = "--config"
_PATHS = ("output", "logo", "templates")  # relative to the file that names them


def with_config(app: App, tokens: list[str]) -> list[str]:
    """Return the tokens with the TOML file's keys that are this command's own flags.

    `options.arguments` reads the file's other keys. One file serves every command, so a key that
    only other commands take is passed over.
    """
    tokens = [part for token in tokens for part in _config_apart(token)]
    if _CONFIG not in tokens[1:-1] or tokens[0] not in app:
        return tokens
    if tokens.count(_CONFIG) > 1:
        raise InputError(f"{_CONFIG} takes one file.")
    path = Path(tokens[tokens.index(_CONFIG) + 1]).expanduser()
    flags_by_command = {name: _own_flags(app, name) for name in app if not name.startswith("-")}
    known = set(ARGUMENTS).difference(IN_PYTHON_ONLY).union(*flags_by_command.values())
    typed = {"--output" if token == "-o" else token.partition("=")[0] for token in tokens}

    for key, value in read_settings(path).items():
        if key not in known:
            fix = (
                "Name it on the command line." if key == "data" else suggestion(key, sorted(known))
            )
            raise InputError(f"{path} has the key {quoted(key)}, which is not an argument. {fix}")
        flag = "--" + key.replace("_", "-")
        if key in flags_by_command[tokens[0]] and flag not in typed:
            tokens += [f"{flag}={text}" for text in _texts(key, value, path)]
    return tokens


def _config_apart(token: str) -> list[str]:
    """Return `--config=file` as two tokens, and any other token as it is."""
    return token.split("=", 1) if token.startswith(f"{_CONFIG}=") else [token]


def _own_flags(app: App, command: str) -> set[str]:
    """Return a command's flags by their keys in TOML, less those that are made from the `Spec`."""
    parameters = inspect.signature(app[command].default_command or print).parameters.values()
    names = {parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY}
    if "document" in names:
        names |= set(vars(NO_DOCUMENT))
    if "readers" in names:
        names |= set(vars(NO_READERS))
    return names - {"columns", "figures", "reading", "document", "readers"}


def _texts(key: str, value: Any, path: Path) -> list[str]:
    """Return what follows a command's own flag, for each time that it is to be given."""
    if isinstance(value, dict) and key == "costs":
        costs = [
            f"{truth}:{predicted}={cost}"
            for truth, row in value.items()
            for predicted, cost in dict(row).items()
        ]
        return [_joined(costs)]
    if isinstance(value, dict) and key == "labels":
        return [f"{name}={label}" for name, label in value.items()]
    if isinstance(value, list) and key in ("levels", "probabilities"):
        return [_joined(value)]
    texts = [str(item) for item in (value if isinstance(value, list) else [value])]
    if key in _PATHS:
        return [str(path.parent / Path(text).expanduser()) for text in texts]
    return texts


def _joined(items: Iterable[object]) -> str:
    """Return the items as `a,b,c`, quoted where `forms.items` needs it."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(items)
    return line.getvalue()
