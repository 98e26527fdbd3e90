\name{evaluate}
\alias{evaluate}
\encoding{UTF-8}
\title{Evaluate Predictions}
\description{
Computes the figures of one or more models, with their confidence intervals. The task may be
regression, classification or time to event.
}
\usage{
evaluate(data = NULL, ..., newdata = NULL)
}
\arguments{
\item{data}{A data frame or the path of a file; a result of caret's \code{train} or of tidymodels'
\code{fit_resamples}, \code{tune_grid} or \code{last_fit}, or a list of those; or a table, with
\code{truth_in}. With \code{newdata}, it is a fitted model, or a named list of them. Leave it out to
pass vectors.}
\item{...}{Any of the further arguments below, by name. A column is given by its bare or quoted name,
or as an expression of columns. Several models are \code{c(old, new)}. \code{truth} may be a
\code{Surv} or \code{Hist} object.}
\item{newdata}{The rows on which to evaluate a fitted model. Their outcome is found as the model
found it, unless you give \code{truth}.}
}
\details{
A fitted model may be any for which \code{predict} gives values, classes or probabilities, or for which
\code{riskRegression::predictRisk} gives risks at each \code{horizon}. The event of a \code{glm} or
\code{lrm} is its second class, and that of a \code{CSC} or \code{FGR} its cause. That of a \code{train},
a workflow or a forest is its first class. \code{positive} names another, and other classifiers need it. A Cox model of one
cause, in a list with a model of competing risks, is judged on the outcome that has all the causes.

With several values of \code{horizon}, a model's \code{score} is a matrix with a column of risks for
each. The result of \code{mice::complete(imputed, "long")} is combined by Rubin's rules as it is.

With \code{check_r = TRUE}, a separate process of this R recomputes the figures with your own
packages, unless the environment variable \code{RBRIDGE_R} names another R.

Every error has the class \code{rbridge_error}. Bad input also has \code{rbridge_input_error}, and
then \code{rbridge_column_error} if a column is absent, or \code{rbridge_model_error} if a model cannot
predict. Something that is not installed, or has stopped, gives \code{rbridge_unavailable_error}.
}
\value{
A list of class \code{rbridge_evaluation}, with the data frames \code{metrics},
\code{comparisons}, \code{requirements} and \code{findings}; the \code{conclusion} on the models;
the check's \code{parity}, if there was one; and the \code{tables} behind the charts. It can be saved
with \code{saveRDS}.
}
\seealso{\code{\link{write_report}}, \code{\link{plot.rbridge_result}}, \code{\link{setup}}}
\examples{
fit <- glm(am ~ wt, binomial, mtcars[1:20, ])
evaluate(fit, newdata = mtcars, measures = c("auc", "brier"))

ev <- mtcars |> evaluate(truth = mpg, predicted = 37 - 5 * wt, by = am)
summary(ev)
}
% The rest is written by `python -m docs.generate`, from the Python functions.
\section{Further arguments}{
\describe{
\item{\code{truth}}{The observed values or classes.}
\item{\code{predicted}}{The predicted values or classes. For several models, pass a vector of
columns or a list by each model's name.}
\item{\code{score}}{A probability, or any number that rises with the positive class. Several models
are given as for \code{predicted}. With several horizons, map each model to its risk at each:
\code{list(full = c("risk1", "risk3"))}.}
\item{\code{probabilities}}{One column for each class, named after it (\code{setosa} or
\code{.pred_setosa}). The predicted class is the most probable one, or the first of those that tie.
For several models, pass a named list.}
\item{\code{positive}}{The event class. You may leave it out only if the labels are 0/1 or
true/false, or if the score's column is named after a class.}
\item{\code{levels}}{All the classes, in order. The default is the order of a factor, or else the
order that R's \code{factor()} would give.}
\item{\code{task}}{\code{regression}, \code{binary}, \code{multiclass} or \code{survival}. It is
needed only when the data leaves it unclear, as with whole numbers that could be amounts or
classes.}
\item{\code{threshold}}{A row is predicted positive when its score is at least this, unless
\code{predicted} is given too. The default is 0.5 for probabilities. Of several, the first decides
the classes. A named vector gives each model its own.}
\item{\code{costs}}{The cost of each kind of error. Pass a matrix that is named by the classes, with
the truth in its rows.}
\item{\code{prevalence}}{The share of events in the population. PPV, NPV and net benefit are then
also given at this prevalence, as a case-control sample needs.}
\item{\code{threshold_for}}{Find the threshold that reaches a \code{precision}, \code{recall} or
\code{specificity}. Pass \code{c(precision = 0.8)}.}
\item{\code{split}}{Each row's split, such as \code{train} and \code{test}, or its period, such as
\code{Jan-25}.}
\item{\code{by}}{Each row's subgroup. Several columns give the groups of each in turn.}
\item{\code{fold}}{Each row's cross-validation fold. Several columns are crossed.}
\item{\code{model}}{Each row's model, for data in long format. Add \code{id} to have the models
compared.}
\item{\code{id}}{Each row's case or subject. Rows that share an id count as one unit in the
intervals.}
\item{\code{weights}}{Sampling weights.}
\item{\code{counts}}{Frequency weights: how many times each row occurs.}
\item{\code{missing}}{\code{raise}, the default, makes a missing value an error. \code{drop} leaves
such rows out, and reports how many there were.}
\item{\code{measures}}{Compute only these measures, and no curves. \code{all} computes the optional
measures as well as the default ones.}
\item{\code{require}}{Gates that every model must meet in every held-out split, such as
\code{"auc.low>=0.75"}. Their outcome is in the result's \code{requirements}.}
\item{\code{conf_level}}{The confidence level of all intervals, which is at least 0.5. The default
is \code{0.95}.}
\item{\code{bootstrap}}{The number of bootstrap replicates, or 0 for none. The default is 2,000 to
10,000, with a limit on the work for large inputs.}
\item{\code{seed}}{The seed of the bootstrap. The same seed gives the same output.}
\item{\code{check_r}}{Whether to have R recompute the figures. \code{"all"} also compares the
\code{caret} and \code{rocr} modules with R on these rows.}
\item{\code{truth_in}}{Says that the data is a confusion matrix, with the truth in its \code{rows}
or its \code{columns}.}
\item{\code{sheet}}{The worksheet of an Excel file, or the object of an .RData file, to read.}
\item{\code{delimiter}}{The delimiter of a text file, if it cannot be detected.}
\item{\code{decimal}}{The decimal mark of a text file, if it cannot be detected.}
\item{\code{engine}}{\code{duckdb} has DuckDB summarise a file, folder or glob that is larger than
memory.}
\item{\code{headline}}{The measures on page one of the report. The first decides which model is
best.}
\item{\code{warn}}{Gates that show amber when they are not met, and do not fail a command.}
\item{\code{intervals}}{Methods in place of the defaults. \code{standard} gives those for large
samples at any size. For single methods, pass \code{c(proportion = "wilson")}.}
\item{\code{low_is_positive}}{A low score means the event, as with scorecard points. \code{TRUE}
says so of every model, and a list of names of those alone.}
\item{\code{grade}}{Each row's risk grade, for the calibration table and the first model's
\code{psi}. The default is tenths of the baseline's scores. In a regression, each row's pool. A
named vector gives each model its own.}
\item{\code{time}}{The follow-up times of a time-to-event outcome. \code{truth} is then the status,
and \code{score} the predicted risk of the event by \code{horizon}.}
\item{\code{horizon}}{The time at which those risks are judged, or several.}
\item{\code{development}}{The splits that the model was built on, which gates skip. The default is
those whose label says so, as \code{Train_2022} does. \code{FALSE} says that there are none, also
where there is no \code{split}.}
\item{\code{main_split}}{The split of the headline figures and single charts. The default is the one
named as test rows, or else \code{held_out}: all held-out rows together.}
\item{\code{split_order}}{The splits in order of time, where their labels do not show it as dates
with a year do. Without an order there is no latest split, and no baseline but the development
rows.}
\item{\code{previous}}{The JSON file of an earlier evaluation, to show and to gate the change from
it. A result of \code{evaluate} will do too.}
\item{\code{pool}}{Each row's centre or study. They are subgroups, which also get a random-effects
mean.}
\item{\code{imputation}}{Each row's imputed copy of the data. The copies are combined by Rubin's
rules. mice's \code{.imp} needs no naming.}
}
}
