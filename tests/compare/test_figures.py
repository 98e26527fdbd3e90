"""What counts as a script's figure, and when it matches."""

import pytest

from tests.support.scripts import GLM, LM, RIVAL, codes, failures, port

pytestmark = pytest.mark.usefixtures("one_r")

CALLED = 'called <- factor(ifelse(p > 0.5, "Yes", "No"))'
THREE = """three <- factor(c("a", "b", "c"))[1 + (1:60) %% 3]; set.seed(1)
shares <- prop.table(matrix(runif(180), 60, dimnames = list(NULL, levels(three))), 1)"""


@pytest.mark.parametrize(
    "code",
    [
        "test_acc <- mean((p > 0.3) == y)",
        "cat('Accuracy at a cutoff of', 0.3, 'is', mean((p > 0.3) == y))",
        "print(paste0('Accuracy: ', round(100 * mean((p > 0.5) == y)), '%'))",
        "cat(sprintf('%s: AUC %.2f on %d rows', Sys.time(), mean(outer(p[y], p[!y], '>')), "
        "length(p)))",
        "rmse <- sqrt(mean((p - y)^2))",
        "brier_ref <- mean(y) * (1 - mean(y)); brier_max <- brier_ref; "
        "1 - mean((p - y)^2) / brier_max",
        "brier_scaled <- 1 - mean((p - y)^2) / mean((mean(y) - y)^2)",
        "u <- sum(rank(p)[y]) - sum(y) * (sum(y) + 1) / 2; auc <- u / sum(y) / sum(!y)",
        "old <- test$age > 40; brier_old <- mean((p[old] - y[old])^2)",
        "min_accuracy <- 0.8; cost <- 10 * nrow(test); print(summary(fit)$coefficients); mean(p)",
        "test$p <- p; head(test); p[1:3]; range(p); round(head(p), 2); mean(test$age); "
        "mean((p - y)^2)",
        "plot(p); text(9, 0.5, paste('Brier', round(mean((p - y)^2), 2)))",
        "acc <- mean((p > 0.5) == y); acc; cat('Accuracy', round(acc, 2)); c(accuracy = acc)",
        f"{CALLED}; cm <- caret::confusionMatrix(called, test$type); cm$overall['Kappa']",
        "curve <- pROC::roc(y, p, direction = '<'); pROC::auc(curve); plot(curve)",
        "report <- function(p, cut) {\ncat('At', cut, 'recall is', mean(p[y] > cut))\n}\n"
        "report(p, 0.25)",
        "MLmetrics::LogLoss(p, as.numeric(y))",
        "Metrics::auc(y, p)",
        "ModelMetrics::sensitivity(as.numeric(y), p, cutoff = 0.3)",
    ],
)
@pytest.mark.slow
def test_each_of_these_shows_one_figure_and_it_matches(verify, code):
    result = verify(f"{GLM}\n{code}")
    assert (result.status, list(result.table.status)) == ("agrees", ["match"]), result


@pytest.mark.parametrize(
    ("start", "code", "name"),
    [
        (LM, "rmse1 <- mean((y - p)^2)", "rmse1"),
        (LM, "cat('MAE:', sqrt(mean((y - p)^2)))", "MAE"),
        (LM, "mse <- mean((y - p)^2); cat('RMSE:', round(mse, 1))", "RMSE"),
        (GLM, "accuracy1 <- mean((p > 0.5) != y)", "accuracy1"),
        (GLM, "specificity <- mean(!y[p < 0.5])", "specificity"),
        (GLM, "cm <- table(p > 0.5, y); recall <- cm[2, 2] / sum(cm[2, ])", "recall"),
        (GLM, "cm <- table(p[1:150] > 0.5, y[1:150]); recall <- cm[2, 2] / sum(cm[2, ])", "recall"),
        (GLM, "sens <- mean(p[!y] < 0.5)", "sens"),
        (LM, "mae <- abs(mean(y - p))", "mae"),
        (GLM, f"{CALLED}; sens <- caret::precision(called, test$type, 'Yes')", "sens"),
    ],
)
@pytest.mark.slow
def test_a_figure_that_is_another_measure_than_its_name_fails(verify, start, code, name):
    for arguments in ({}, port(start)):
        result = verify(f"{start}\n{code}", arguments)
        assert (result.status, failures(result)) == ("differs", {name}), result


@pytest.mark.parametrize(
    ("start", "code", "is_named"),
    [
        (LM, "test_error <- mean(y - p)^2", False),
        (LM, "rmspe <- sqrt(mean((y - p) / y)^2)", False),
        (LM, "rmse_weighted <- sqrt(weighted.mean((y - p)^2, test$rm))", True),
        (GLM, "auc <- mean(outer(p[y], p[!y], '<'))^2", True),
        (GLM, "accuracy <- mean(p == y)", True),
        (GLM, "table(pred = rev(p > 0.5), obs = y)", False),
        (GLM, "auc <- function(p) max(p) - mean(p); auc(p)", True),
        (GLM, "Metrics::f1(as.numeric(y), round(p)) - 0.01", True),
        (
            GLM,
            "set.seed(1); quantile(replicate(200, mean(sample((p - y)^2, replace = TRUE))), 0.9)",
            False,
        ),
        (GLM, "set.seed(1); boot::cv.glm(MASS::Pima.tr, fit, K = 2)$delta", False),
        (GLM, "t.test(p ~ y)", False),
        (GLM, "list(test = t.test(p ~ y))", False),
        (GLM, "data.frame(specificity = round((1:99)^1.1 + mean(p)) / 223)", False),
    ],
)
@pytest.mark.slow
def test_one_that_is_not_reproduced_blocks_only_without_a_port(verify, start, code, is_named):
    code = f"{start}\nmae <- mean(abs(p - y))\n{code}"
    alone = verify(code)
    assert (alone.status, "not_as_named" in codes(alone)) == ("incomplete", is_named), alone
    headline = str(verify(code, port(start))).partition(". ")[0]
    assert headline.startswith("The port agrees with the script (")
    assert headline.endswith("not recomputed)")
    ignoring = verify(code, {"ignore": ["line 3"]})
    assert (ignoring.ok, " ignored)." in str(ignoring).partition(" Of ")[0]) == (True, True)


@pytest.mark.parametrize(
    "code",
    [
        "summary(cars)",
        GLM,
        "auc <- 0.9",
        "p <- predict(caret::knn3(type ~ ., MASS::Pima.tr, k = 3), MASS::Pima.te[1:12, ])[, 2]\n"
        "p; print(p[1]); for (each in p) cat(each, '\\n'); first <- p[1:3]",
    ],
)
def test_a_script_that_computes_nothing_is_never_ok(verify, code):
    result = verify(code)
    assert (result.status, len(result.table)) == ("incomplete", 0), result


@pytest.mark.parametrize(
    "code",
    [
        "pROC::coords(pROC::roc(y, p, partial.auc = c(1, 0.9)), 'best')",
        "pROC::roc(y, p, smooth = TRUE)",
        f"{THREE}; pROC::multiclass.roc(three, shares[, 1], partial.auc = c(1, 0.8))",
        f"{THREE}; pROC::multiclass.roc(three, shares, direction = '<')",
        f"{CALLED}; caret::sensitivity(replace(called, 1:9, NA), test$type, 'Yes', na.rm = FALSE)",
        "survival::concordance(lm(bmi ~ glu, test), ymax = 35)",
        "rms::val.prob(rep(0.3, 332), y, pl = FALSE)",
        "set.seed(1); caret::train(type ~ glu + bmi, test, 'rf', ntree = 9, "
        "trControl = caret::trainControl('oob'))",
    ],
)
@pytest.mark.slow
def test_an_option_that_we_lack_is_never_judged_by_another_definition(verify, code):
    result = verify(f"{GLM}\n{code}")
    assert (result.status, set(result.table.status)) == ("incomplete", {"not_compared"}), result
    assert verify(f"{GLM}\n{code}", port(GLM) | {"against": "p"}).ok


@pytest.mark.parametrize(
    "code",
    [
        "rms::val.prob(replace(p, 1:6, 0:1), y, pl = FALSE)[-(7:10)]",
        f"{CALLED}; summary(yardstick::conf_mat(table(called, test$type)))",
        f"{CALLED}; yardstick::sens(table(called, test$type))",
        f"{THREE}; yardstick::ppv_vec(replace(three, three == 'c', 'a'), sample(three))",
        f"{THREE}; yardstick::npv_vec(replace(three, three == 'c', 'a'), sample(three), "
        f"estimator = 'macro_weighted')",
        "ROCR::performance(ROCR::prediction(p, y + 1), 'rmse')@y.values",
        "riskRegression::Score(list(fit), type ~ 1, test, se.fit = FALSE)",
        "riskRegression::Score(list(fit), type ~ 1, test, metrics = 'auc')",
        "riskRegression::IPA(fit, newdata = test)[1:3]",
        "gmodels::CrossTable(y, p > 0.5, prop.chisq = FALSE)",
        "sink('log.txt'); for (k in 1:99) cat('Brier', mean((p - y)^2), '\\n"
        "', file = 'a.txt'); sink()",
        f"{RIVAL}; a <- mean((p - y)^2); b <- mean((q - y)^2); a - b; mean(((p + q) / 2 - y)^2)",
        "cuts <- 1:9 / 10; data.frame(cuts, recall = sapply(cuts, function(cut) mean(p[y] > cut)))",
        "summary(p); tapply(p, y, mean); prop.table(table(p > 0.5, y), 2); "
        "addmargins(table(p > 0.5, y))",
        "coef(glm(y ~ qlogis(p), binomial))",
        "tenth <- dplyr::ntile(p, 10); cbind(tapply(p, tenth, mean), tapply(y, tenth, mean))",
        "test$p <- p; out <- merge(test, data.frame(type = c('Yes', 'No'), m = 1:2 / 2))\n"
        "out$p <- out$p * 0.9^out$npreg; mean((out$p - (out$type == 'Yes'))^2)",
        "test$p <- p; yardstick::roc_curve(test, type, p, event_level = 'second')",
        "test$p <- 1 - p; print(yardstick::pr_curve(test, type, p))",
        "recall <- sapply(1:99 / 100, function(cut) mean(p[y] > cut)); recall",
    ],
)
def test_a_right_script_agrees(verify, code):
    result = verify(f"{GLM}\n{code}")
    assert (result.status, len(result.notes) > 1) == ("agrees", False), result


def test_a_figure_from_parallel_workers_is_listed_and_does_not_block_a_port(verify):
    code = f"""{GLM}
        library(foreach); doParallel::registerDoParallel(2)
        brier <- foreach(k = 1:2, .combine = c) %dopar% {{
          rows <- MASS::Pima.tr[seq(k, 200, 2), ]
          mean((predict(glm(type ~ glu, binomial, rows), test, type = "response") - y)^2)
        }}"""
    assert list(verify(code).table.status) == ["not_compared"] * 2
    assert verify(code, port(GLM)).ok


def test_predictions_from_a_file_are_known_by_the_call_that_takes_them(verify, tmp_path):
    port(LM)["data"].to_csv(tmp_path / "rows.csv")
    code = (
        "d <- read.csv('rows.csv'); before <- %s; n <- nrow(d); m <- mean(d$y); "
        "caret::MAE(d$p, d$y)"
    )
    right = verify(code % "mean((d$y - d$p)^2)")
    assert (right.status, len(right.table)) == ("agrees", 2)
    assert verify(code % "mean(d$y - d$p)^2").status == "incomplete"
    assert verify(code % "0", port(LM)).ok
    assert not verify(code % "0", port(LM, "p + 0.1")).ok


def test_a_confusion_matrix_has_the_figures_that_it_prints(verify):
    result = verify(f"{GLM}; {CALLED}\ncaret::confusionMatrix(called, test$type, 'Yes')")
    assert (len(result.table), "F1" in set(result.table.name)) == (4 + 7 + 8, False)
