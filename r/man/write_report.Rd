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
\item{...}{Any of the further arguments below, by name.}
}
\details{
The report is made from what the result holds, so it needs neither the data nor a verified script.
}
\value{The path, invisibly.}
\examples{
ev <- evaluate(lm(mpg ~ wt, mtcars[1:16, ]), newdata = mtcars[17:32, ])
write_report(ev, tempfile(fileext = ".html"), title = "Fuel economy")
}
% The rest is written by `python -m docs.generate`, from the Python functions.
\section{Further arguments}{
\describe{
\item{\code{title}}{The title on the first page.}
\item{\code{author}}{The person or team responsible for the report.}
\item{\code{notes}}{Plain text for the first page. Long notes go after it.}
\item{\code{logo}}{A PNG, JPEG or SVG file of up to 500 kB.}
\item{\code{sign_off}}{Whether to end the report with room for a decision, its conditions and
signatures.}
\item{\code{paper}}{The page size of the PDF and the Word file: \code{"a4"} (the default) or
\code{"letter"}.}
\item{\code{templates}}{A folder of files that replace the built-in templates of the same name.}
\item{\code{identify}}{Whether documents give ids, a verified script in full, the names and figures
of splits, groups and grades of under five persons, and in a PDF's attachment the values behind the
charts. A .json path always holds everything.}
\item{\code{audience}}{The readers of an evaluation, whose words, headline figures and sections it
gets: \code{"neutral"} (the default), \code{"clinical"}, \code{"credit"}, or one in your
\code{templates}.}
\item{\code{sections}}{The sections of an evaluation, in order, by their names in
\code{templates/sections}. \code{"summary"} alone is one page, and \code{"all"} is everything.}
\item{\code{time_unit}}{The unit of follow-up times, such as \code{"days"}.}
\item{\code{labels}}{Other names for an evaluation's models, classes, groups and columns, the
outcome among those, as in \code{c(glm = "Published score", "sex=1" = "Men")}.}
}
}
