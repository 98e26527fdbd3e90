\name{reconcile}
\alias{reconcile}
\title{Compare Two Sets of Predictions}
\description{Compares predictions row by row, and names the likely cause of a difference.}
\usage{
reconcile(a, b, ...)
}
\arguments{
\item{a, b}{The reference predictions and the others: vectors, data frames or the paths of files.}
\item{...}{Any of the further arguments below, by name. Columns are named as in \code{\link{evaluate}}.}
}
\value{
A list of class \code{rbridge_reconciliation}, with \code{ok}, a \code{summary}, and the data frames
\code{worst}, \code{unmatched}, \code{metrics} and \code{findings}.
}
\examples{
risk <- fitted(glm(am ~ wt, binomial, mtcars))
reconcile(risk, 1 - risk)
}
% The rest is written by `python -m docs.generate`, from the Python functions.
\section{Further arguments}{
\describe{
\item{\code{score}}{The column of scores to compare. Give a pair of names if A and B call it
differently.}
\item{\code{predicted}}{The column of predicted values or classes to compare, or a pair of names.}
\item{\code{probabilities}}{The columns of class probabilities to compare, or a pair of such lists.}
\item{\code{id}}{The column by which rows are paired, or a pair of names. Without it, rows are
paired by position. A key of several columns is a list within a list: \code{list(c("loan",
"month"))}.}
\item{\code{tolerance}}{The largest absolute difference that counts as equal. The default is 1e-6,
or a ten-thousandth of the median size of A's values if that is less.}
\item{\code{truth}}{The observed outcome, as a column of either side or a vector. With it, the
result also has the metrics of both sides.}
\item{\code{positive}}{The event class, for those metrics.}
\item{\code{levels}}{All the classes, in order. A label that differs from one of them only in its
spelling, such as its case, is read as that class.}
\item{\code{task}}{\code{"regression"}, \code{"binary"} or \code{"multiclass"}, if the data leaves
it unclear.}
\item{\code{threshold}}{The score at which a row changes class. The default is 0.5 for
probabilities.}
\item{\code{sheet}}{The worksheet of an Excel file, or the object of an .RData file, to read.}
\item{\code{delimiter}}{The delimiter of a text file, if it cannot be detected.}
\item{\code{decimal}}{The decimal mark of a text file, if it cannot be detected.}
\item{\code{relative_tolerance}}{A difference of up to this share of A's value also counts as
equal.}
\item{\code{within}}{For predictions that cannot be equal, the margin of each measure, as in
\code{c(auc = 0.01)}. They are equivalent if the whole paired interval of each difference lies
inside its margin. It needs \code{truth}.}
}
}
