\name{rbridge_result}
\alias{plot.rbridge_result}
\alias{print.rbridge_result}
\alias{as.data.frame.rbridge_result}
\alias{summary.rbridge_evaluation}
\alias{summary.rbridge_reconciliation}
\alias{summary.rbridge_verification}
\title{Print, Summarise and Plot a Result}
\description{Methods for the results of \code{evaluate}, \code{reconcile} and \code{verify}.}
\usage{
\method{plot}{rbridge_result}(x, y = NULL, ...)
\method{print}{rbridge_result}(x, ...)
\method{as.data.frame}{rbridge_result}(x, ...)
\method{summary}{rbridge_evaluation}(object, ...)
\method{summary}{rbridge_reconciliation}(object, ...)
\method{summary}{rbridge_verification}(object, ...)
}
\arguments{
\item{x, object}{A result.}
\item{y}{The name of a chart, such as \code{"roc"}, \code{"calibration"} or \code{"residuals"}. The
default is the main one.}
\item{...}{For \code{plot}, any of \code{model}, \code{split}, \code{group} and \code{measure}.}
}
\value{
\code{as.data.frame} gives every figure of an evaluation, the rows of a reconciliation that differ
most, or the table of a verification. \code{summary} gives the main figures with their intervals,
the counts and differences, or the number of figures with each status. \code{print} and \code{plot}
give \code{x}, invisibly. The chart is a picture on the current device.
}
\examples{
ev <- evaluate(glm(am ~ wt, binomial, mtcars), newdata = mtcars)
head(as.data.frame(ev))
plot(ev, "roc")
}
