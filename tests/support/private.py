"""All the private code that tests reach, so that moving it changes one file here."""
# ruff: noqa: F401

from rbridge_metrics import _r
from rbridge_metrics._cli import _app, main
from rbridge_metrics._cli.r_commands import doctor, setup_r
from rbridge_metrics._compare.explanation import COLUMNS, Explanation
from rbridge_metrics._compare.model_rows import read_model_rows
from rbridge_metrics._compare.script import verifying
from rbridge_metrics._compare.script.calls import DEFINITIONS
from rbridge_metrics._compare.search import Search
from rbridge_metrics._core import arrays, closed_forms, digits, paired_tests, pooling
from rbridge_metrics._core.arrays import dot, ratio, total
from rbridge_metrics._core.closed_forms import binomial_upper_tail, median_rank
from rbridge_metrics._core.measure import InR, declared_in, measure
from rbridge_metrics._core.predictions import Predictions
from rbridge_metrics._core.ranking import Ranking
from rbridge_metrics._core.summary import Need, SamplingDesign, summary
from rbridge_metrics._data.columns import Column
from rbridge_metrics._data.labels import naturally, text_of
from rbridge_metrics._evaluate import subset
from rbridge_metrics._findings import Finding, Note, registry, sentences
from rbridge_metrics._intake import engine_counts, engine_sums, engines
from rbridge_metrics._intake.backends import collect_arrow
from rbridge_metrics._intake.engine_sums import _terms
from rbridge_metrics._intake.lazy_rows import LazyRows, engine_errors
from rbridge_metrics._intake.saved_models import lay_out
from rbridge_metrics._intervals import methods, resampling
from rbridge_metrics._intervals.sizes import SampleSizes
from rbridge_metrics._io import arrow, batches, content, files
from rbridge_metrics._io.content import ReadOptions
from rbridge_metrics._io.factors import as_factor, format_numbers
from rbridge_metrics._io.files import read_matrix, read_table
from rbridge_metrics._io.frames import as_threshold, widened
from rbridge_metrics._io.from_rpy2 import from_r
from rbridge_metrics._io.r_objects import export_advice, read_models
from rbridge_metrics._parity import asking, claims, estimates, script
from rbridge_metrics._parity.caret_drop_in import caret_pairs
from rbridge_metrics._parity.rocr_drop_in import corners, rocr_pairs
from rbridge_metrics._phrases import ON_COMMAND_LINE
from rbridge_metrics._r import install, locate, mirror
from rbridge_metrics._r.locate import managed_installation, selected
from rbridge_metrics._r.wire import literal
from rbridge_metrics._report import html_blocks, pango, pdf
from rbridge_metrics._report.markdown import to_markdown
from rbridge_metrics._report.methods import _texts as methods_texts
from rbridge_metrics._report.reconciliation_view import RECONCILIATION_CHARTS
from rbridge_metrics._results.frames import MAIN_TABLES, column_types, detail_tables
from rbridge_metrics._results.loading import from_json
from rbridge_metrics._results.parity import Parity
from rbridge_metrics._results.reconciliation import Reconciliation
from rbridge_metrics._results.records import Result, record_of
from rbridge_metrics._results.storage import to_json
from rbridge_metrics._results.verification import Verification
from rbridge_metrics._scorer import Scorer
from rbridge_metrics._sentences import environment
from rbridge_metrics._spec import Spec
from rbridge_metrics._tasks import bands, base
from rbridge_metrics._tasks.base import RCalls, Sample, Task
from rbridge_metrics._tasks.binary import calibration
from rbridge_metrics._tasks.binary.lowess import lowess
from rbridge_metrics._tasks.registry import TASKS, every_measure, find
from rbridge_metrics._tasks.regression.outputs import AMOUNTS
from rbridge_metrics._tasks.survival.censoring import FollowUp, Timeline
from rbridge_metrics._tasks.survival.cox import CoxFit
from rbridge_metrics._tasks.survival.pairs import ComparablePairs, ScoreOrder
from rbridge_metrics.caret._paired_tests import DifferencesSummary, PairedDifferences, TTest
from rbridge_metrics.caret._resamples import Resamples, ResamplesSummary
from rbridge_metrics.caret._score_tables import CalibrationTable, LiftTable
