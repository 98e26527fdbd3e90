\name{evaluate}
\alias{evaluate}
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
\code{truth_in}. With \code{newdata}, it is a fitted \code{lm}, \code{glm}, \code{coxph},
\code{train}, \code{randomForest}, \code{ranger} or workflow, or a named list of them. Leave it out to pass vectors.}
\item{...}{Any argument of the Python function, by name. The usual ones are \code{truth};
\code{predicted}, \code{score} or \code{probabilities}; \code{positive}, \code{threshold},
\code{split}, \code{by}, \code{horizon}, \code{require} and \code{check_r}. A column is given by its
bare or quoted name, or as an expression of columns. Several models are \code{c(old, new)}.
\code{truth} may be a \code{Surv} object. Where Python takes a mapping, pass a named vector.}
\item{newdata}{The rows on which to evaluate a fitted model. Their outcome is found as the model
found it, unless you give \code{truth}.}
}
\details{
The event of a \code{glm} is its second class, whose probability it predicts. That of a
\code{train} or workflow is its first, as in those packages. \code{positive} names another.

With several values of \code{horizon}, a model's \code{score} is a matrix with a column of risks for
each, or such columns by name, as in \code{score = list(full = c(risk1, risk3))}. \code{pool} names
the centres of a random-effects mean. The result of \code{mice::complete(imputed, "long")} is
combined by Rubin's rules as it is. \code{previous} is an earlier result, or the path of its JSON file.

With \code{check_r = TRUE}, a separate process of this R recomputes the figures with your own
packages, unless the environment variable \code{RBRIDGE_R} names another R.

Bad input raises a condition of class \code{rbridge_input_error}, and a missing Python or R package
one of class \code{rbridge_unavailable_error}.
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
