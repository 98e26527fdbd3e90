"""What other programs call our measures. A measure's own name, aliases and title need no entry."""

import re
from collections.abc import Iterable

from rbridge_metrics._core.measure import Measure

# As in caret, yardstick, mlr3, pROC, ROCR, rms, H2O and scikit-learn. mlr3's "classif." and
# scikit-learn's "neg_" and "_score" are taken off first.
_ELSEWHERE = {
    "accuracy": "acc",
    "error_rate": "ce, err, error, mmce, classification error, misclassification, "
    "misclassification rate, misclassification error, zero_one_loss, 1-accuracy",
    "kappa": "kap, cohen_kappa, Cohen's kappa",
    "kappa_quadratic": "quadratic weighted kappa, qwk, weighted kappa",
    "kappa_linear": "linear weighted kappa, weighted kappa",
    "mcc": "matthews_corrcoef, Matthews correlation coefficient, phi",
    "balanced_accuracy": "bal_accuracy, bacc",
    "no_information_rate": "AccuracyNull, nir",
    "accuracy_p_value": "P-Value [Acc > NIR]",
    "sensitivity": "sens, tpr, rec, true positive rate",
    "specificity": "spec, tnr, true negative rate",
    "fpr": "fall_out, 1-specificity",
    "fnr": "miss_rate, 1-sensitivity, 1-recall",
    "precision": "Pos Pred Value, positive predictive value, prec",
    "npv": "Neg Pred Value, negative predictive value",
    "f1": "f_meas, F measure, F score, fbeta",
    "youden": "j_index, Youden's J, Youden index",
    "lr_positive": "lr_pos, plr, positive likelihood ratio",
    "lr_negative": "lr_neg, nlr, negative likelihood ratio",
    "auc": "ROC, auroc, AUC ROC, C (ROC), c statistic, c index, concordance, "
    "area under the ROC curve, area under the curve, roc_aunu, roc_aunp, mauc_aunu, mauc_aunp, "
    "roc_auc_ovr, roc_auc_survival",
    "auc_hand_till": "roc_auc_ovo, mauc_au1u",
    "pr_auc": "aucpr, auprc, precision recall auc, area under the precision/recall curve",
    "gini": "Dxy, Somers' D, gain_capture, accuracy ratio, Gini coefficient, Gini index",
    "ks": "Kolmogorov-Smirnov, KS statistic",
    "brier": "brier_class, bbrier, mbrier, brier_score_loss, brier_survival",
    "scaled_brier": "ipa, Brier skill, d2_brier",
    "log_loss": "mn_log_loss, mxe, mean cross-entropy, cross entropy",
    "oe_ratio": "O:E, observed/expected",
    "ici": "Eavg",
    "hosmer_lemeshow_p_value": "Hosmer-Lemeshow p",
    "mse": "mean_squared_error",
    "rmse": "root_mean_squared_error, root-mean-square error",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "rmsle": "root_mean_squared_log_error",
    "median_absolute_error": "medae",
    "max_error": "maxae",
    "r2": "Rsquared, rsq, rsq_trad",
    "bias": "msd, mean error",
    "poisson_deviance": "mean_poisson_deviance",
    "gamma_deviance": "mean_gamma_deviance",
    "c_index": "concordance, concordance index, concordance_survival, Harrell's C, c statistic",
    "c_index_uno": "Uno's C",
    "dxy": "Somers' D",
    "standardised_net_benefit": "standardized net benefit, snb",
}
# caret and yardstick mean the squared correlation. `explain` tells that as a convention of R².
_SPELLED_EXACTLY = {"rsquared": "r2_correlation", "rsq": "r2_correlation"}


def words_of(name: object) -> list[str]:
    """`AccuracyLower`, `accuracy.lower` and `Accuracy (lower)` have the same."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d]{2})(?=SD$)", " ", str(name)).replace("²", "2")
    text = re.sub(r"(?i)\blr ?([-−+])", lambda at: "lr pos " if at[1] == "+" else "lr neg ", text)
    text = re.sub(r"^1 ?[-−] ?(?=[A-Za-z])", "one minus ", text)
    return re.findall(r"[^\W_]+", text.casefold())


def vocabulary(measures: Iterable[Measure]) -> dict[str, list[Measure]]:
    """By the words of a name, run together: the measures that it may mean, the likeliest first."""
    listed = list(measures)
    spellings = [(name, each) for each in listed for name in (each.name, *each.aliases)]
    spellings += [(name, m) for m in listed for name in _ELSEWHERE.get(m.name, "").split(", ")]
    spellings += [(each.title, each) for each in listed]
    found: dict[str, list[Measure]] = {}
    for name, measure in spellings:
        if (key := "".join(words_of(name))) and measure not in found.setdefault(key, []):
            found[key].append(measure)
    return found


def meant_by(name: object, measures: Iterable[Measure]) -> Measure | None:
    known, whole = vocabulary(measures), "".join(words_of(name))
    bare = re.sub(r"^(classif|regr|surv|neg)|score$", "", whole)
    return next((known[key][0] for key in (whole, bare) if key in known), None)


def to_compute(name: object, measures: Iterable[Measure]) -> Measure | None:
    """The measure that gives what its own program gives under this name."""
    return meant_by(_SPELLED_EXACTLY.get(str(name).strip().casefold(), name), measures)
