"""The port is compared with what the script delivers, and a cause is true or absent."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rbridge_metrics as rm
from tests.support.reports import html_of, words_of
from tests.support.scripts import GLM, LM, PIMA, RIVAL, causes, codes, in_r, port

pytestmark = pytest.mark.usefixtures("one_r")

BIRTHS = """rows <- transform(MASS::birthwt, race = factor(race)); train <- rows[c(TRUE, FALSE), ]
test <- rows[c(FALSE, TRUE), ]; fit <- glm(low ~ lwt + race + smoke, binomial, train)
p <- predict(fit, test, type = "response"); y <- test$low == 1"""


def passes(verify, code, arguments):
    try:
        return verify(code, arguments).ok
    except rm.InputError as error:
        if str(error).startswith("Which predictions must the port"):
            return False
        raise


WRITE = 'write.csv(data.frame(id = rownames(test), p), "out.csv")'
CHANGES = {
    "a floor": (GLM, "pmax(p, 0.1)", "A is B with a floor of 0.1."),
    "a floor and a cap": (
        LM,
        "pmin(pmax(p, 10), 35)",
        "A is B with a floor of 10 and a cap of 35.",
    ),
    "a floor at a quantile": (GLM, "pmax(p, quantile(p, 0.2, type = 1))", "A is B with a floor"),
    "a recalibration": (GLM, "plogis(qlogis(p) - 1.2)", "B's logits are A's plus 1.2."),
    "one to the mean outcome": (LM, "p * mean(y) / mean(p)", "times A."),
    "a level": (LM, "p + 2", "B is A minus 2."),
    "a scaling": (LM, "1000 * p", "B is 0.001 times A."),
    "a percentage": (GLM, "100 * p", "percent"),
    "points": (GLM, "round(600 - 20 * qlogis(p))", "B equals R's fit"),
    "a blend": (f"{GLM}; {RIVAL}", "(p + q) / 2", "B equals R's fit"),
    "an override": (GLM, "ifelse(test$age > 50, max(p), p)", "B equals R's fit"),
}
GRADED = """scale <- data.frame(grade = c("A", "B"), pd = c(0.2, 0.7))
test$grade <- as.character(cut(p, 0:2 / 2, scale$grade))"""
WAYS = {
    "in its variable": "p <- {}",
    "in a new variable": "final <- {}",
    "in a column": "test$final <- {}",
    "in a sorted frame": (
        "out <- data.frame(final = {}); out <- out[order(out$final), , drop = FALSE]"
    ),
    "on its way to a file": 'write.csv(data.frame(age = test$age, final = {}), "out.csv")',
    "as lines of text": 'writeLines(paste(seq_along(p), {}, sep = ","), "out.txt")',
    "on its way to a call": "caret::RMSE({}, as.numeric(y))",
    "within a function": (
        'main <- function() {{\nfinal <- {}\nsaveRDS(final, "out.rds")\n}}\nmain()'
    ),
    "in a loop": "final <- {}; for (i in seq_along(p)) {{\np[i] <- final[i]\n}}; rm(final)",
    "in an environment": "e <- new.env(); e$final <- {}",
    "as percentages": 'write.csv2(data.frame(final = sprintf("%.6f%%", 100 * ({}))), "out.csv")',
    "through a file": 'write.csv(data.frame(p), "a.csv"); p <- read.csv("a.csv")$p; p <- {}',
    "through a sink": 'sink("out.txt"); print({}); sink()',
    "in a document's table": "knitr::kable(data.frame(final = {}))",
    "a row at a time": 'for (each in {}) cat(each + 0.01, "\\n", file = "out.txt", append = TRUE)',
    "for some rows": 'write.csv(data.frame(final = {})[test[[1]] < 3, , drop = FALSE], "out.csv")',
    "for two scenarios": 'write.csv(rbind(data.frame(p), data.frame(p = unname({}))), "out.csv")',
    "by reference": "library(data.table); dt <- data.table(p); final <- {}; dt[, p := final]",
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_lost_step_never_passes_and_gets_its_true_cause(verify, change):
    start, step, cause = CHANGES[change]
    code = f"{start}\np <- {step}\nrm(list = intersect(ls(), 'q'))\n{WRITE}"
    chosen = {"against": "p"} if change == "a blend" else {}
    lost = verify(code, port(start) | chosen)
    assert (lost.status, cause in " ".join(causes(lost))) == ("differs", True), lost
    assert "R's p (line 2), written at line 4" in str(lost)
    assert "A holds logits" not in str(lost)
    falls = {"low_is_positive": change == "points"}
    assert verify(code, port(start, step) | chosen | falls).status == "agrees"


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    "change",
    ["a floor", *(pytest.param(c, marks=pytest.mark.slow) for c in ("a level", "a recalibration"))],
)
@pytest.mark.slow
def test_however_the_step_is_delivered_the_port_without_it_is_not_ok(verify, change, way):
    start, step, _ = CHANGES[change]
    assert not passes(verify, f"{start}\n{WAYS[way].format(step)}", port(start))


@pytest.mark.parametrize(
    "code",
    [
        "p[test$age > 50] <- 1",
        "test$pd <- p; test$pd[test$age > 50] <- 1",
        "final <- ifelse(y, 1, p)",
        f"{GRADED}\ntest$pd <- scale$pd[match(test$grade, scale$grade)]",
        f"{GRADED}\ntest$pd <- scale$pd[match(cut(p, 0:2 / 2, c('A', 'B')), scale$grade)]",
        f"{GRADED}\nout <- dplyr::left_join(test, scale, by = 'grade')",
        f"{GRADED}\nwrite.csv(merge(test, scale), 'out.csv')",
        "write.csv(ifelse(test$age > 50, NA, p), 'out.csv')",
        "final <- plogis(drop(model.matrix(~ glu + bmi, test) %*% round(coef(fit), 2)))",
        "all <- rbind(MASS::Pima.tr, test); all$pd <- pmax(predict(fit, all, 'response'), 0.1)",
        "test$p <- p; test$id <- 1:332; few <- test[test$age > 60, ]; few$p <- few$p / 2",
        "test$a <- predict(glm(type ~ age, binomial, MASS::Pima.tr), test)\n"
        "test$b <- predict(fit, test, type = 'response')",
        "test$d <- ifelse(p > 0.5, 'reject', 'accept'); test$d[test$age > 60] <- 'reject'",
        "d <- as.character(cut(p, 0:3 / 3)); d[test$age > 60] <- 'refer'; write.csv(d, 'out.csv')",
        "decision <- ifelse(p > 0.3 | test$age > 60, 'reject', 'accept')",
    ],
)
@pytest.mark.slow
def test_nor_is_it_with_an_override_or_other_rows(verify, code):
    assert not passes(verify, f"{GLM}\n{code}", port(GLM))


BOTH = "predict(fit, {0}, type = 'response')", "predict(rival, {0}, type = 'response')"


@pytest.mark.parametrize(
    ("scoring", "rows"),
    [
        ("test$p <- {}; test$q <- {}", "test"),
        ("library(dplyr); test <- test %>% mutate(p = {}) %>% mutate(q = {})", "."),
        ("library(data.table); setDT(test); test[, p := {}]; test[, q := {}]", ".SD"),
        ("test <- cbind(test, p = {}); test <- cbind(test, q = {})", "test"),
        ("add <- function(d) {{\nd$p <- {}\nd$q <- {}\nd\n}}; test <- add(test)", "d"),
    ],
)
@pytest.mark.slow
def test_two_models_that_are_scored_into_one_frame(verify, scoring, rows):
    start = f"{GLM}; {RIVAL}"
    scoring = scoring.format(*(each.format(rows) for each in BOTH))
    code = (
        f"{start}; rm(p, q); test <- data.frame(test[1:332, ])\n{scoring}\nwrite.csv(test, 'a.csv')"
    )
    rows = port(start)["data"].assign(q=in_r(start, "q"))
    both = {"data": rows, "truth": "y", "score": ["p", "q"]}
    assert verify(code, both).status == "agrees"
    assert not passes(verify, code, both | {"score": "q"})
    assert not passes(verify, code, both | {"score": {"p": "q", "q": "p"}})


def test_rounded_probabilities_and_overridden_classes_of_three(verify):
    code = """fit <- MASS::lda(Species ~ Sepal.Length, iris[c(TRUE, FALSE), ])
        p <- predict(fit, iris)$posterior
        called <- colnames(p)[max.col(p, "first")]; called[p[, 3] > 0.3] <- "virginica"
        p <- round(p, 4); write.csv(data.frame(p, called), tempfile())"""
    truth = in_r(code, "iris$Species")
    rows = pd.DataFrame(in_r(code, "unname(p)"), columns=truth.categories)
    rows = rows.assign(truth=truth, called=in_r(code, "called"))
    given = {"data": rows, "truth": "truth", "probabilities": list(truth.categories)}
    assert verify(code, given | {"predicted": "called"}).status == "agrees"
    assert verify(code, given).status == "incomplete"


def test_rows_that_a_second_model_fills_in_are_not_covered(verify):
    code = f"{GLM}; {RIVAL}; rm(p, q)\ntest$glu[1:60] <- NA; p <- predict(fit, test, 'response')\n"
    code += f"p[1:60] <- predict(rival, test[1:60, ], 'response'); {WRITE}"
    given = port(GLM)
    assert verify(code, given | {"data": given["data"][60:]}).status == "incomplete"


@pytest.mark.slow
def test_numbers_and_decisions_are_both_compared(verify):
    rule = "p > ifelse(test$age > 50, 0.2, 0.4)"
    code = f"{GLM}\ndecision <- ifelse({rule}, 'reject', 'accept')\n"
    code += "write.csv(data.frame(p, decision), 'out.csv')"
    rows = port(GLM)["data"].assign(flag=in_r(GLM, rule))
    given = port(GLM) | {"predicted": "flag"}
    for against in (None, "p", "decision", 3, ["p", "decision"]):
        right = verify(code, given | {"data": rows, "against": against})
        assert str(right).startswith("The port agrees with the script."), right
    for wrong in (rows.assign(p=rows.p / 2), rows.assign(flag=rows.p > 0.5)):
        for against in ("p", "decision"):
            assert verify(code, given | {"data": wrong, "against": against}).status == "differs"
    assert verify(code, port(GLM)).status == "incomplete"
    assert "(1 of 2 sets of predictions)" in str(verify(code, port(GLM) | {"against": "p"}))
    undecided = verify(GLM, port(GLM) | {"threshold": 0.3})
    assert str(undecided).startswith("The port agrees with the script (scores only).")


@pytest.mark.parametrize(
    ("code", "against"),
    [
        ("write.csv(subset(test, p > 0.3), 'out.csv')", None),
        (
            "out <- with(test[332:1, ], data.frame(customer = id, p = p)); out$p <- out$p + 0",
            "out$p",
        ),
        ("a <- test[1:20, ]; b <- test[-(1:20), ]", "rbind(b, a)$p"),
    ],
)
def test_rows_are_paired_by_their_ids_wherever_they_are_put(verify, code, against):
    start = GLM.replace("p <- predict", "test$id <- 1000 + 1:332; test$p <- predict")
    given = port(start, "test$p") | {"id": "id", "against": against}
    given["data"] = given["data"].assign(id=np.arange(1001, 1333)).sample(frac=1, random_state=0)
    assert verify(f"{start}\n{code}", given).status == "agrees"


def test_an_amount_that_is_made_of_a_models_rate_has_its_own_outcome(verify):
    code = f"{LM}; fit <- lm(I(medv / rm) ~ lstat, MASS::Boston[seq(1, 506, 2), ])\n"
    code += "p <- predict(fit, test) * test$rm; mae <- mean(abs(p - y))"
    assert (verify(code).status, verify(code, port(code)).status) == ("agrees", "agrees")


def test_an_expression_narrows_the_claim_too(verify):
    code = f"{GLM}\nlp <- qlogis(p); p <- plogis(lp - 1); {WRITE}"
    assert "(1 of 2 sets" in str(verify(code, port(GLM) | {"against": "plogis(lp)"}))


def test_new_rows_are_not_training_rows_because_of_their_names(verify):
    code = """library(survival); test <- gbsg[401:686, ]; rownames(test) <- NULL
        fit <- coxph(Surv(rfstime, status) ~ nodes + size, gbsg[1:400, ])
        p <- 1 - summary(survfit(fit, test), times = c(500, 1000))$surv[2, ]"""
    given = port(code, truth="test$status == 1") | {"time": "t", "horizon": 1000}
    given["data"]["t"] = in_r(code, "test$rfstime")
    assert verify(code, given).status == "agrees"


def test_where_the_candidates_differ_it_asks_and_never_takes_the_one_that_fits(verify):
    step = "plogis(qlogis(p) - 1.2)"
    code = f"{GLM}\npROC::auc(y, p, direction = '<')\np <- {step}\n{WRITE}"
    listed = r'fit \(line 1\), evaluated at line 2.*against="p" for p \(line 3\), written at line 4'
    for given in (port(GLM), port(GLM, step)):
        with pytest.raises(rm.InputError, match=listed):
            verify(code, given)
    assert verify(code, port(GLM, step) | {"against": "p"}).status == "agrees"
    assert verify(code, port(GLM) | {"against": "p"}).status == "differs"
    narrowed = verify(code, port(GLM) | {"against": 2})
    assert str(narrowed).startswith("The port agrees with the script (1 of 2 sets of predictions).")


@pytest.mark.parametrize(
    "code",
    [
        "lp <- qlogis(p); p_no <- 1 - p; called <- ifelse(p > 0.3, 'Yes', 'No')",
        "called <- ifelse(p > 0.3, 1, 0); mean(called == y); Metrics::accuracy(y, round(p))",
        "out <- data.frame(y, p, error = y - p, squared = (y - p)^2, right = (p > 0.5) == y)",
        "loss <- -ifelse(y, log(p), log(1 - p)); r <- rank(p); o <- order(p); sorted <- sort(p)",
        "test$p <- p; test$band <- cut(p, 0:10 / 10); test$age2 <- test$age^2; cases <- p[y]",
        "tpr <- cumsum(y[order(-p)]) / sum(y); tenth <- ceiling(10 * rank(p) / length(p))",
        "set.seed(1); for (b in 1:60) {\ni <- sample(332, replace = TRUE)\nagain <- p[i]\n}",
        "grid <- data.frame(glu = 60:200, bmi = 30); "
        "grid$p <- predict(fit, grid, type = 'response')",
        "ys <- y[order(-p)]; out <- merge(cbind(test, p), data.frame(type = 'No', loss = 0.4))",
        "out <- transform(test, p = p, old = ifelse(age > 40, 'a', 'b'), ratio = glu / bmi)",
        "write.csv(data.frame(p = 100 * p)[1:99, , drop = FALSE], 'some.csv')",
        "own <- fitted(fit); left <- residuals(fit); influence <- hatvalues(fit)",
        "loss <- function(p) {\np <- pmax(p, 0.05)\nmean(log(p))\n}\nloss(p)",
    ],
)
@pytest.mark.slow
def test_what_says_the_same_or_is_no_prediction_raises_no_question(verify, code):
    result = verify(f"{GLM}\n{code}", port(GLM))
    assert result.status == "agrees", result
    assert verify(f"{GLM}\n{code}", port(GLM, "qlogis(p)")).status == "differs"


@pytest.mark.parametrize(
    "code",
    [
        PIMA
        + "fit <- glmnet::glmnet(as.matrix(train[1:7]), train$type, 'binomial', lambda = 0.02)\n"
        "p <- plogis(predict(fit, as.matrix(test[1:7]))); brier <- mean((p - y)^2)",
        PIMA
        + "fit <- glm(type ~ glu, binomial, train); p <- plogis(predict(fit, test, type = 'l'))",
        PIMA + "fit <- glm(type ~ glu + bmi, binomial, train)\n"
        "x <- model.matrix(~ glu + bmi, test); p <- plogis(x %*% coef(fit)); "
        "brier <- mean((p - y)^2)",
        PIMA + "p <- stats::predict.glm(glm(type ~ glu, binomial, train), test, type = 'response')",
        f"{LM}\nfit <- lm(log2(medv) ~ lstat, MASS::Boston[seq(1, 506, 2), ])\n"
        "logs <- predict(fit, test); p <- 2^logs; rmse <- sqrt(mean((p - y)^2))",
        f"{LM}\nz <- scale(MASS::Boston); "
        f"fit <- lm(medv ~ lstat, data.frame(z[seq(1, 506, 2), ]))\n"
        "p <- predict(fit, data.frame(z[seq(2, 506, 2), ])) * sd(y) + 22; mae <- mean(abs(p - y))",
    ],
    ids=["glmnet", "a partial type", "matrix algebra", "a method", "log2", "scaled"],
)
@pytest.mark.slow
def test_a_right_port_passes_whatever_the_scale_of_predict(verify, code):
    result = verify(code, port(code))
    assert (result.status, set(result.table.status) <= {"match"}) == ("agrees", True), result
    assert verify(code, port(code, "p^1.01")).status == "differs"


def test_against_takes_any_variable_or_expression(verify):
    code = f"{PIMA}final <- data.frame(pd = plogis(-8 + 0.035 * test$glu + 0.09 * test$bmi))\n"
    code += "brier <- mean((final$pd - y)^2)"
    given = port(code, "final$pd")
    unnamed = verify(code, given)
    assert (unnamed.status, "Name them in against" in str(unnamed)) == ("incomplete", True)
    for against in ("final$pd", "final", "final[['pd']]", "1 - (1 - final$pd)"):
        assert verify(code, given | {"against": against}).status == "agrees"
    assert list(verify(code, given | {"against": "final$pd"}).table.status) == ["match"]
    assert verify(code, given | {"against": "final$pd^3"}).status == "differs"
    with pytest.raises(rm.InputError, match="object 'finale' not found"):
        verify(code, given | {"against": "finale$pd"})


def test_mlr3s_predictions_and_scores(verify):
    code = f"""{PIMA}library(mlr3); lgr::get_logger("mlr3")$set_threshold("warn")
        task <- as_task_classif(train, "type", positive = "Yes")
        learner <- lrn("classif.rpart", predict_type = "prob")$train(task)
        made <- learner$predict_newdata(test)
        made$score(msrs(c("classif.auc", "classif.ce", "classif.bbrier")))
        resample(task, learner, rsmp("cv", folds = 3))$aggregate(msr("classif.acc"))"""
    alone = verify(code)
    assert (alone.status, list(alone.table.status)) == ("agrees", ["match"] * 4), alone
    chosen = {"against": "made"}
    assert verify(code, port(code, "made$prob[, 'Yes']") | chosen).status == "agrees"
    assert not verify(code, port(code, "made$prob[, 'Yes']^3")).ok


def test_what_the_port_lacks_makes_it_incomplete_unless_the_claim_is_narrowed(verify):
    code = f"{GLM}\npROC::auc(y, p, direction = '<')"
    own_rows = verify(code, port(GLM, "fitted(fit)", "fit$y == 1"))
    assert (own_rows.status, own_rows.ok) == ("incomplete", False)
    assert "Nothing in the port was compared with R's fit (line 1)" in str(own_rows)

    given = port(GLM)
    given |= {"data": given["data"].assign(id=np.arange(1, 333))[:300], "id": "id"}
    assert str(verify(code, given)).startswith("Incomplete: the port lacks 32 rows.")

    two = f"{GLM}\n{RIVAL}\nc(mean((p - y)^2), mean((q - y)^2))"
    assert verify(two, port(GLM) | {"score": {"fit": "p"}}).status == "incomplete"
    narrowed = verify(two, port(GLM) | {"against": "fit"})
    assert str(narrowed).startswith("The port agrees with the script (1 of 2 models).")


def test_the_tolerance_is_for_the_port_alone_and_follows_the_size_of_the_numbers(verify):
    wrong_n = f"{GLM}\naccuracy <- sum((p > 0.5) == y) / 300"
    assert list(verify(wrong_n, port(GLM) | {"tolerance": 0.1}).table.status) == ["not_compared"]
    assert not verify(wrong_n, {"tolerance": 0.1}).ok

    tiny = f"{GLM}\np <- p * 1e-6"
    assert verify(tiny, port(tiny)).ok
    assert not verify(tiny, port(tiny, "rev(p)")).ok

    single = port(LM)
    single["data"]["p"] = single["data"]["p"].astype(np.float32).astype(float)
    assert verify(LM, single).ok
    offset = f"{LM}\np <- p + 1e9"
    assert not verify(offset, port(offset, "p + 0.01")).ok


def test_rs_predictors_tell_which_rows_differ_and_in_what_the_difference_is_linear(
    verify, tmp_path
):
    lost_dummy = "plogis(qlogis(p) - coef(fit)[['race3']] * (test$race == 3))"
    result = verify(BIRTHS, port(BIRTHS, lost_dummy))
    count = in_r(BIRTHS, "sum(test$race == 3)")[0]
    assert causes(result)[0] == f'The {count} rows that differ are those in which "race" is 3.'
    assert 'linear in "race"' in causes(result)[1]
    assert '"race" is 3' in words_of(html_of(result, tmp_path)).replace("“", '"').replace("”", '"')

    alone = verify(BIRTHS)
    train, new = (
        pd.get_dummies(r[["lwt", "race", "smoke"]]) for r in (alone.training_rows, alone.new_rows)
    )
    given = port(BIRTHS)
    given["data"]["p"] = (
        LogisticRegression(max_iter=999)
        .fit(train, alone.training_rows.low)
        .predict_proba(new)[:, 1]
    )
    (cause,) = causes(verify(BIRTHS, given))
    assert cause.startswith(
        'On the logit scale, the difference is linear in "lwt", "race", "smoke"'
    )

    logged = BIRTHS.replace("lwt + race", "log(lwt) * smoke + race")
    (cause,) = causes(verify(logged, port(logged, "plogis(qlogis(p) + log(test$lwt) / 9)")))
    assert 'linear in "log(lwt)",' in cause

    probit = "predict(update(fit, family = binomial('probit')), test, type = 'response')"
    assert causes(verify(BIRTHS, port(BIRTHS, probit))) == []


def test_a_figure_is_a_measure_of_its_own_kind_of_outcome(verify):
    assert list(verify(f"{LM}\ncaret::RMSE(p, y)").table.measure) == ["rmse"]


def test_a_table_that_is_looked_up_by_data_is_no_prediction(verify):
    code = f"""{GLM}; test$p <- p; test$is_old <- test$age > 50
        rates <- data.frame(is_old = c(FALSE, TRUE), rate = c(0.2, 0.7))
        write.csv(dplyr::left_join(dplyr::mutate(test, p = p), rates), "out.csv")"""
    assert verify(code, port(GLM)).status == "agrees"


def test_a_model_that_predicts_other_rows_is_not_said_to_be_fitted_to_them(verify):
    code = """set.seed(1); rows <- MASS::Boston; train <- sample(506, 253)
        fit <- randomForest::randomForest(medv ~ ., rows, subset = train, ntree = 20)
        mean((predict(fit, rows[%strain, ]) - rows$medv[%strain])^2)"""
    assert codes(verify(code % ("-", "-"))) == set()
    assert codes(verify(code % ("", ""))) == {"training_rows"}


def test_other_rows_are_not_covered_because_their_few_scores_are_the_same(verify):
    code = """fit <- glm(low ~ smoke, binomial, MASS::birthwt[1:189 %% 3 == 0, ])
        test <- MASS::birthwt[1:189 %% 3 == 1, ]; p <- predict(fit, test, type = "response")
        y <- test$low == 1; later <- MASS::birthwt[1:189 %% 3 == 2, ][-1, ]
        mean((predict(fit, later, type = "response") -> q) > 0.5)"""
    assert verify(code, port(code)).status == "incomplete"
    again = code.replace("predict(fit, later,", "predict(fit, test,")
    assert verify(again, port(again)).status == "agrees"


def test_the_threshold_of_a_falling_score_picks_among_the_scripts_cut_offs(verify):
    code = f"{GLM}; p <- 1 - p; strict <- p <= 0.4; lenient <- p <= 0.7"
    falling = port(code) | {"low_is_positive": True, "threshold": 0.7, "against": "p"}
    assert verify(code, falling).ok
