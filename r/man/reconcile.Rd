\name{reconcile}
\alias{reconcile}
\title{Compare Two Sets of Predictions}
\description{Compares predictions row by row, and names the likely cause of a difference.}
\usage{
reconcile(a, b, ...)
}
\arguments{
\item{a, b}{The reference predictions and the others: vectors, data frames or the paths of files.}
\item{...}{Any argument of the Python function, by name, such as \code{score}, \code{predicted},
\code{id}, \code{truth} or \code{tolerance}. Columns are named as in \code{\link{evaluate}}.}
}
\value{
A list of class \code{rbridge_reconciliation}, with \code{ok}, a \code{summary}, and the data frames
\code{worst}, \code{unmatched}, \code{metrics} and \code{findings}.
}
\examples{
risk <- fitted(glm(am ~ wt, binomial, mtcars))
reconcile(risk, 1 - risk)
}
