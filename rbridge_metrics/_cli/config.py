"""`--config FILE.toml`: its keys become the flags that the command line leaves out."""

import csv
import io
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cyclopts import App

from rbridge_metrics._errors import InputError, quoted, suggestion

_FLAG = "--config"
_PATHS = ("output", "logo", "templates")  # relative to the file that names them
_ONE_LIST = ("levels", "probabilities")  # their flag takes a,b,c and is not repeated for it
_BY_MODEL = ("predicted", "score")


def expanded(app: App, tokens: list[str]) -> list[str]:
    """One file serves every command: a key that only other commands take is passed over."""
    tokens = [
        part for t in tokens for part in (t.split("=", 1) if t.startswith(f"{_FLAG}=") else [t])
    ]
    if _FLAG not in tokens[1:-1] or tokens[0] not in app:
        return tokens
    at = tokens.index(_FLAG)
    path, tokens = Path(tokens[at + 1]).expanduser(), tokens[:at] + tokens[at + 2 :]
    if _FLAG in tokens:
        raise InputError(f"{_FLAG} takes one file.")
    flags = {name: _flags(app, name) for name in app if not name.startswith("-")}
    known = {flag[2:].replace("-", "_") for each in flags.values() for flag in each} - {"config"}
    typed = {"--output" if t == "-o" else t.partition("=")[0] for t in tokens}
    for key, value in _settings(path).items():
        if key not in known:
            fix = (
                "Name it on the command line." if key == "data" else suggestion(key, sorted(known))
            )
            raise InputError(f"{path} has the key {quoted(key)}, which is not an argument. {fix}")
        flag = "--" + key.replace("_", "-")
        if flag in flags[tokens[0]] - typed and value is not False:
            texts = _texts(key, value, path)
            tokens += (
                [flag] if value is True and key != "positive" else [f"{flag}={t}" for t in texts]
            )
        elif flag in flags[tokens[0]] - typed and key == "positive":
            tokens.append(f"{flag}=false")
    return tokens


def _flags(app: App, command: str) -> set[str]:
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    names = (name for each in arguments if not each.children for name in each.names)
    return {name for name in names if name.startswith("--")}


def _settings(path: Path) -> dict[str, Any]:
    """By the names of the flags, where Python's arguments have others."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    if "path" in settings:
        settings["output"] = settings.pop("path")
    if settings.get("development") is False:
        settings["no_development"] = True
    if "check_r" in settings:
        check = settings.pop("check_r")
        settings |= {"no_r": check is False, "all": check == "all"}
    return {key.replace("-", "_"): value for key, value in settings.items()}


def _texts(key: str, value: Any, path: Path) -> Iterator[str]:
    """What follows the flag, each time that it is given."""
    if isinstance(value, dict) and key in _BY_MODEL:
        raise InputError(
            f"In {path}, {key} takes a column or a list of them, which name the models."
        )
    if isinstance(value, dict):
        for name, each in value.items():
            if isinstance(each, dict):  # costs, by truth and then by prediction
                yield _joined(f"{name}:{called}={cost}" for called, cost in each.items())
            else:
                yield f"{name}={_joined(each if isinstance(each, list) else [each])}"
    elif isinstance(value, list) and key in _ONE_LIST:
        yield _joined(value)
    else:
        for each in value if isinstance(value, list) else [value]:
            yield str(path.parent / Path(str(each)).expanduser()) if key in _PATHS else str(each)


def _joined(items: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(items)
    return line.getvalue()
