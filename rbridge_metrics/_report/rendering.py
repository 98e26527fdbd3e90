"""Renders one result in each format. HTML comes from the templates, and the others from that."""

import base64
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from rbridge_metrics._drawing import draw_ideal
from rbridge_metrics._errors import InputError
from rbridge_metrics._phrases import listed, option
from rbridge_metrics._report import discretion, pango
from rbridge_metrics._report.audience import TEMPLATES, audience_named, sections_for
from rbridge_metrics._report.filters import FILTERS
from rbridge_metrics._report.markdown import to_markdown
from rbridge_metrics._report.numbering import numbered
from rbridge_metrics._report.pdf import to_pdf
from rbridge_metrics._report.pictures import Picture, picture_of, recording, to_png
from rbridge_metrics._report.reconciliation_view import ReconciliationView
from rbridge_metrics._report.relabelling import Relabelling
from rbridge_metrics._report.verification_view import VerificationView
from rbridge_metrics._report.view import EvaluationView
from rbridge_metrics._results import storage
from rbridge_metrics._results.evaluation import Evaluation, EvaluationRecord
from rbridge_metrics._results.reconciliation import Reconciliation, ReconciliationRecord
from rbridge_metrics._results.storage import AnyRecord
from rbridge_metrics._results.verification import Verification, VerificationRecord
from rbridge_metrics._words import OUR_WORDS

if TYPE_CHECKING:
    from rbridge_metrics._report.blocks import Page


_ADDED = ("audiences/", "sections/")  # a user's folder may add files to these

_FACES: dict[type, Any] = {
    EvaluationRecord: Evaluation,
    ReconciliationRecord: Reconciliation,
    VerificationRecord: Verification,
}


def _encodable(text: str) -> str:
    """Return the text without bytes that are no character, as a Latin-1 file name may hold."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _json(result: AnyRecord) -> str:
    return _encodable(storage.to_json(result))


def _script(result: AnyRecord) -> str | None:
    script = result.r_script if isinstance(result, EvaluationRecord) else None
    return script and _encodable(script)


@dataclass(frozen=True)
class Rendering:
    """One result, with what each format needs made once."""

    result: AnyRecord
    templates: Path | None = None
    identify: bool = False
    _pictures: dict[str, Picture] = field(default_factory=dict, init=False)

    def content(self, suffix: str) -> bytes:
        """Return the file of the format that a suffix in lower case names."""
        match suffix:
            case ".pdf":
                return to_pdf(self.html, self._attachments(), self.view.created)
            case ".docx":
                from rbridge_metrics._report.word import to_word

                return to_word(
                    self._page(), self.result.document.paper, self.view.created, self._bitmap
                )
            case ".html":
                return self.html.encode()
            case ".md":
                return self.markdown.encode()
            case ".json":
                return self.json.encode()
        script = _script(self.result)
        if script is None:
            raise InputError(
                "The R script needs predictions in a file, or in a frame in Python. "
                "There is none for arrays, an estimator or an engine, so leave out the .R path."
            )
        return script.encode()

    def _attachments(self) -> dict[str, str]:
        """Return the files that a PDF carries, by name."""
        result = self.result if self.identify else discretion.for_attachment(self._discreet)
        texts = {f"{self.name}.json": _json(result), "recompute.R": _script(result)}
        if isinstance(result, VerificationRecord):
            texts["verified.R"] = result.setup.script
        return {name: text for name, text in texts.items() if text is not None}

    @cached_property
    def _discreet(self) -> AnyRecord:
        return self.result if self.identify else discretion.for_pages(self.result)

    @cached_property
    def shown(self) -> AnyRecord:
        """What every page is made from. A .json path gets the result itself."""
        result, discreet = self.result, self._discreet
        if not (isinstance(result, EvaluationRecord) and result.document.labels):
            return discreet
        assert isinstance(discreet, EvaluationRecord)
        return Relabelling.of(result.setup, result.document.labels).applied_to(discreet)

    @property
    def markdown(self) -> str:
        return to_markdown(self._page(css=".of-pictures { display: none }"))

    def _page(self, css: str = "") -> "Page":
        """Return the blocks of the HTML, under its own style and then this."""
        from rbridge_metrics._report import html_blocks

        return html_blocks.read(self.html, css)

    def _bitmap(self, url: str) -> bytes | None:
        """Return an image of the page as PNG or JPEG. Nothing is fetched, as in the
        other formats.
        """
        kind, _, encoded = url.partition(";base64,")
        if kind in ("data:image/png", "data:image/jpeg"):
            return base64.b64decode(encoded)
        if kind != "data:image/svg+xml":
            return None
        picture = self._pictures.get(base64.b64decode(encoded).decode(errors="replace"))
        return None if picture is None else to_png(picture)

    @property
    def name(self) -> str:
        """The kind of result, which names its template and its attachment."""
        return storage.kind_of(self.result)

    @cached_property
    def view(self) -> EvaluationView | ReconciliationView | VerificationView:
        shown = self.shown
        if isinstance(shown, ReconciliationRecord):
            return ReconciliationView(shown)
        if isinstance(shown, VerificationRecord):
            return VerificationView(shown)
        return EvaluationView(
            shown,
            audience=audience_named(shown.document.audience, self.templates),
            is_in_full=shown.document.sections is not None,
        )

    @cached_property
    def sections(self) -> dict[str, list[str]]:
        if not isinstance(view := self.view, EvaluationView):
            return {}
        return sections_for(view.audience, view.evaluation.document.sections, self.templates)

    @cached_property
    def json(self) -> str:
        return _json(self.result)

    @cached_property
    def html(self) -> str:
        face = _FACES[type(self.shown)](self.shown)
        context: dict[str, Any] = {
            self.name: face,
            "document": self.result.document,
            "view": self.view,
            "words": self.view.words if isinstance(self.view, EvaluationView) else OUR_WORDS,
        }
        context |= self.sections
        try:
            template = self._environment().get_template(f"{self.name}.html")
            with recording(self._pictures):
                return _encodable(numbered(template.render(context)))
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            if self.templates is None:
                raise
            place = str(self.templates)
            if isinstance(error, jinja2.TemplateSyntaxError):
                place = f"{error.filename}, line {error.lineno}"
            raise InputError(f"A template in {place} is faulty: {error}") from None

    def _environment(self) -> jinja2.Environment:
        if self.templates is None:
            return _built_in()
        own, ours = jinja2.FileSystemLoader(self.templates), jinja2.FileSystemLoader(TEMPLATES)
        names = ours.list_templates()
        if not any(name in names or name.startswith(_ADDED) for name in own.list_templates()):
            raise InputError(
                f"{option('templates', str(self.templates))} holds no file that replaces a "
                f"template. They are {listed(names, most=40)}."
            )
        return _with_loaders([own, ours])


def prepare(suffixes: Collection[str]) -> None:
    """Load what rendering will need, in time that would be spent waiting for R."""
    if set(suffixes) - {".json", ".r"}:
        picture_of(lambda ax: [draw_ideal(ax, (0, 1))], 1, 1)
        for name in _built_in().list_templates(["html", "css"]):
            _built_in().get_template(name)
    if ".pdf" in suffixes:
        pango.system_suffices()


@cache
def _built_in() -> jinja2.Environment:
    """Return Jinja with our templates kept compiled. A user's folder is read each time."""
    return _with_loaders([jinja2.FileSystemLoader(TEMPLATES)])


def _with_loaders(loaders: list[jinja2.BaseLoader]) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS
    return environment
