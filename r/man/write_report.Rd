\name{write_report}
\alias{write_report}
\title{Write a Report}
\description{Writes the report of a result, in the format that the path's suffix gives.}
\usage{
write_report(x, path, ...)
}
\arguments{
\item{x}{The result of \code{\link{evaluate}}, \code{\link{reconcile}} or \code{\link{verify}}.}
\item{path}{One or more paths that end in .pdf, .html, .docx, .md or .json.}
\item{...}{Any argument of the Python function, such as \code{title}, \code{author},
\code{audience}, \code{sections} or \code{time_unit}.}
}
\details{
For its report, a reconciliation or a verification is run again, and so is its script. If the result
is then another one, nothing is written.
}
\value{The path, invisibly.}
\examples{
ev <- evaluate(lm(mpg ~ wt, mtcars[1:16, ]), newdata = mtcars[17:32, ])
write_report(ev, tempfile(fileext = ".html"), title = "Fuel economy")
}
