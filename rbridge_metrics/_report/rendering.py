"""One result in each format."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jinja2

from rbridge_metrics._errors import InputError, listed, option
from rbridge_metrics._report import filters
from rbridge_metrics._report.pdf import to_pdf
from rbridge_metrics._report.reconciliation_view import ReconciliationView
from rbridge_metrics._report.template_folder import TEMPLATES
from rbridge_metrics._report.view import EvaluationView
from rbridge_metrics._results import storage
from rbridge_metrics._results.evaluation import Evaluation
from rbridge_metrics._results.reconciliation import Reconciliation

Result = Evaluation | Reconciliation


def _encodable(text: str) -> str:
    """A file's name or an argument may hold bytes that are no character, as Latin-1 ones do."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


@dataclass(frozen=True)
class Rendering:
    result: Result
    templates: Path | None

    def content(self, suffix: str) -> bytes:
        if suffix == ".pdf":
            attachments = {f"{self.name}.json": self.json, "recompute.R": self.script}
            present = {name: text for name, text in attachments.items() if text is not None}
            return to_pdf(self.html, present, self.view.created)
        if suffix != ".r":
            return (self.html if suffix == ".html" else self.json).encode()
        if self.script is None:
            raise InputError("The R script needs an evaluation of a file's or frame's columns.")
        return self.script.encode()

    @property
    def name(self) -> str:
        return type(self.result).__name__.lower()

    @property
    def script(self) -> str | None:
        script = self.result._r_script if isinstance(self.result, Evaluation) else None
        return script and _encodable(script)

    @cached_property
    def view(self) -> EvaluationView | ReconciliationView:
        result = self.result
        return (
            EvaluationView(result) if isinstance(result, Evaluation) else ReconciliationView(result)
        )

    @cached_property
    def json(self) -> str:
        return _encodable(storage.to_json(self.result))

    @cached_property
    def html(self) -> str:
        context = {self.name: self.result, "document": self.result._document, "view": self.view}
        try:
            return _encodable(self._environment().get_template(f"{self.name}.html").render(context))
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            if self.templates is None:
                raise
            syntax = isinstance(error, jinja2.TemplateSyntaxError)
            place = f"{error.filename}, line {error.lineno}" if syntax else self.templates  # type: ignore[union-attr]
            raise InputError(f"A template in {place} is faulty: {error}") from None

    def _environment(self) -> jinja2.Environment:
        loaders: list[jinja2.BaseLoader] = [jinja2.FileSystemLoader(TEMPLATES)]
        if self.templates is not None:
            own, names = jinja2.FileSystemLoader(self.templates), loaders[0].list_templates()
            if not set(own.list_templates()) & set(names):
                raise InputError(
                    f"{option('templates', str(self.templates))} holds no file that replaces a "
                    f"template. They are {listed(names, most=40)}."
                )
            loaders.insert(0, own)
        environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader(loaders),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            lstrip_blocks=True,
        )
        environment.filters |= filters.FILTERS
        return environment
