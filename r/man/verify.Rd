\name{verify}
\alias{verify}
\title{Verify Figures or a Script}
\description{
Recomputes some figures from the predictions. Or runs an R script as it is, recomputes its figures,
and compares a port's predictions with its own. That runs the script's code, so use only scripts
that you trust.
}
\usage{
verify(expected, data = NULL, ...)
}
\arguments{
\item{expected}{The figures, as a named vector, a list, a data frame or a \code{confusionMatrix}. Or
the path of a table of them, or of an .R, .Rmd or .qmd file.}
\item{data}{The predictions, as for \code{\link{evaluate}}. A script needs none.}
\item{...}{Any argument of the Python function, by name, such as \code{truth}, \code{predicted},
\code{against}, \code{within}, \code{accept} or \code{ignore}.}
}
\value{
A list of class \code{rbridge_verification}, with \code{status} (\code{"agrees"},
\code{"equivalent"}, \code{"incomplete"} or \code{"differs"}), \code{ok}, a \code{table} that has a
row for each figure, \code{findings} and \code{notes}.
}
\examples{
rows <- transform(mtcars, guess = fitted(lm(mpg ~ wt)))
verify(c(RMSE = 2.949, MAE = 2.341), rows, truth = mpg, predicted = guess)
}
