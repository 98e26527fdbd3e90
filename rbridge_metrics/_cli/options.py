"""Flags that several commands share, and a TOML file that takes their place."""

import csv
import io
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Group, Parameter

from rbridge_metrics._errors import InputError, quoted, suggestion

File = Annotated[str, Parameter(allow_leading_hyphen=True)]
Outputs = Annotated[list[Path], Parameter(name=("--output", "-o"))]
Task = str

_FLAG = "--config"
_PATHS = ("output", "logo", "templates")  # relative to the file that names them
_ONE_LIST = ("levels", "probabilities")  # their flag takes a,b,c and is not repeated for it
_BY_MODEL = ("predicted", "score")


def items(text: str) -> list[str]:
    """`a,b,c`; an item that holds a comma goes in double quotes."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def _assignments(flag: str, texts: list[str], example: str) -> dict[str, float]:
    assigned = {}
    for item in (item for text in texts for item in items(text)):
        name, _, value = item.rpartition("=")
        try:
            assigned[name.strip()] = float(value if name else "")
        except ValueError:
            raise InputError(
                f"{flag} cannot read {quoted(item)}. Write it like {example}."
            ) from None
    return assigned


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


def given(options: Any) -> dict[str, Any]:
    return {name: value for name, value in asdict(options).items() if value is not None}


@Parameter(name="*", group=Group("Columns and classes", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Columns:
    truth: str | None = None
    "Column of observed values or classes."
    predicted: list[str] | None = None
    "Column of predicted values or classes. Repeat it for several models."
    score: list[str] | None = None
    "Column of probabilities or scores of the positive class. Repeat it for several models."
    probabilities: list[str] | None = None
    "Columns of probabilities named after the classes: a,b,c. For several models, use NAME=a,b,c."
    positive: str | None = None
    "The event class."
    levels: str | None = None
    "All the classes in order, as a,b,c."
    task: Task | None = None
    "regression, binary, multiclass or survival. Needed only if the data leaves it unclear."
    threshold: list[str] | None = None
    (
        "A score at or above the threshold is predicted positive. The default is 0.5 for "
        "probabilities. If you repeat the flag, the first decides the classes. MODEL=0.2 sets one "
        "model's threshold."
    )
    low_is_positive: bool | None = None
    "A low score means the event, as with scorecard points."
    grade: list[str] | None = None
    "Column of risk grades, for the calibration table and the PSI. MODEL=COLUMN sets one model's."
    time: str | None = None
    "Column of follow-up times. The truth is then the status, and the score a risk."
    horizon: float | None = None
    "The time by which the score predicts the event."
    split: str | None = None
    "Column that marks train and test rows, or periods."
    development: list[str] | None = None
    "A split that the model was built on, which gates skip. Repeat it for several."
    no_development: bool | None = None
    "All splits are held out."
    main_split: str | None = None
    "The split of the headline figures and charts. The default is the test split, or the latest."
    by: list[str] | None = None
    "Column of subgroups. Repeat it for the subgroups of several columns in turn."
    fold: list[str] | None = None
    "Column of cross-validation folds. Repeat it if several columns together name a fold."
    model: str | None = None
    "Column of model names, for data in long format."
    id: str | None = None
    "Column of case or subject ids. Rows that share an id are resampled together."
    weights: str | None = None
    "Column of sampling weights."
    counts: str | None = None
    "Column of frequency weights: how many times each row occurs."
    missing: Literal["raise", "drop"] | None = None
    "Whether a row with a missing value is an error (the default) or is dropped and counted."
    truth_in: Literal["rows", "columns"] | None = None
    "Read FILE as a confusion matrix, with the truth in its rows or its columns."

    def arguments(self) -> dict[str, Any]:
        arguments = given(self)
        for flag in {"by", "fold"} & arguments.keys():
            arguments[flag] = _one_or_all(arguments[flag])
        if arguments.pop("no_development", False):
            if self.development:
                raise InputError("Pass either --development or --no-development, not both.")
            arguments["development"] = False
        if self.grade:
            arguments["grade"] = _grades(self.grade)
        if self.threshold:
            arguments["threshold"] = _thresholds(self.threshold)
        if self.levels is not None:
            arguments["levels"] = items(self.levels)
        if self.probabilities and len(self.probabilities) == 1:
            arguments["probabilities"] = items(self.probabilities[0])
        elif self.probabilities:
            named = {
                name: items(rest)
                for name, _, rest in (p.partition("=") for p in self.probabilities)
            }
            if len(named) < len(self.probabilities) or not all(named.values()):
                raise InputError(
                    "Give --probabilities one list of columns, a,b,c, or repeat it as NAME=a,b,c "
                    "with another name for each model."
                )
            arguments["probabilities"] = named
        return arguments


@Parameter(name="*", group=Group("Figures", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Figures:
    measures: list[str] | None = None
    "Compute only these measures, as auc,brier, or all of them. `rbridge measures` lists them."
    costs: list[str] | None = None
    "Cost of each error as TRUTH:PREDICTED=COST, such as yes:no=5,no:yes=1."
    prevalence: float | None = None
    "Also give PPV, NPV and net benefit at this prevalence."
    threshold_for: list[str] | None = None
    "Find the threshold that reaches precision=0.8, recall=0.9 or specificity=0.95."
    require: list[str] | None = None
    'A condition such as "auc>=0.8" or "auc.low>=0.75". The exit status is 1 if a model fails it.'
    warn: list[str] | None = None
    "A condition like --require, but failing it only shows amber and leaves the exit status at 0."
    headline: list[str] | None = None
    "The measures on page one, as gini,ks. The first decides which model is best."
    intervals: list[str] | None = None
    "An interval method to use in place of the default, such as proportion=wilson or auc=delong."
    conf_level: float | None = None
    "The confidence level of all intervals. The default is 0.95."
    bootstrap: int | None = None
    "The number of bootstrap replicates, or 0 for none. The default is up to 2,000."
    seed: int | None = None
    "The seed of the bootstrap. The same seed gives the same output."
    engine: Literal["duckdb"] | None = None
    "Have DuckDB summarise a Parquet or CSV file, or a glob, that is larger than memory."

    def arguments(self) -> dict[str, Any]:
        arguments = given(self)
        for flag in {"measures", "headline", "intervals"} & arguments.keys():
            arguments[flag] = [name for text in arguments[flag] for name in items(text)]
        if self.intervals:
            arguments["intervals"] = dict(
                each.partition("=")[::2] for each in arguments["intervals"]
            )
        if self.threshold_for:
            arguments["threshold_for"] = _assignments(
                "--threshold-for", self.threshold_for, "precision=0.8"
            )
        if self.costs:
            costs = _assignments("--costs", self.costs, "yes:no=5")
            if any(pair.count(":") != 1 for pair in costs):
                raise InputError("--costs takes TRUTH:PREDICTED=COST, such as yes:no=5,no:yes=1.")
            arguments["costs"] = {tuple(pair.split(":")): cost for pair, cost in costs.items()}
        return arguments


@Parameter(name="*", group=Group("Reading a file", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Reading:
    sheet: str | None = None
    "The worksheet of an Excel file, or the object of an .RData file, to read."
    delimiter: str | None = None
    "The delimiter of a text file, if it cannot be detected."
    decimal: str | None = None
    "The decimal mark of a text file, if it cannot be detected."
    config: Path | None = None  # read before the flags are parsed, so it stays None
    "A TOML file whose keys are the arguments of evaluate and write_report. Flags override it."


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
    "Print ids, and the names and figures of groups under five rows."


NO_COLUMNS, NO_FIGURES, NO_READING = Columns(), Figures(), Reading()
NO_DOCUMENT = DocumentFlags()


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
