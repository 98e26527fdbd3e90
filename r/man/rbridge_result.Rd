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
\item{y}{The name of a chart, as for \code{chart} below.}
\item{...}{For \code{plot}, any of the further arguments below, by name.}
}
\value{
\code{as.data.frame} gives every figure of an evaluation, the rows of a reconciliation that differ
most, or the table of a verification. \code{summary} gives the main figures with their intervals,
the counts and differences, or the number of figures with each status. \code{print} and \code{plot}
give \code{x}, invisibly. The chart is drawn with base graphics, so it is a vector figure on
any vector device, takes its panel of \code{par(mfrow)}, and can be added to with \code{lines} or \code{points}.
}
\examples{
ev <- evaluate(glm(am ~ wt, binomial, mtcars), newdata = mtcars)
head(as.data.frame(ev))
plot(ev, "roc", main = "Manual transmission")
plot(ev, "calibration", file = tempfile(fileext = ".pdf"), xlim = c(0, 0.5))
}
% The rest is written by `python -m docs.generate`, from the Python functions.
\section{Further arguments}{
\describe{
\item{\code{chart}}{For an evaluation, any of these that its input allows: \code{roc},
\code{precision_recall}, \code{gains}, \code{lift}, \code{calibration}, \code{decision_curve},
\code{score_distribution}, \code{confusion}, \code{confidence}, \code{predicted_observed},
\code{residuals}, \code{qq}, \code{tenths}, \code{risk_curves}, \code{comparisons}, \code{splits},
\code{trend}, \code{over_time}, \code{groups} or \code{folds}. For a reconciliation,
\code{agreement} or \code{differences}. The default is the first chart on the report's page one.}
\item{\code{model}}{The one model to draw. By default all are drawn.}
\item{\code{split}}{The split to draw. The default is the report's main split.}
\item{\code{group}}{A subgroup within that split.}
\item{\code{horizon}}{One of several horizons. The default is the last, which the title then names.}
\item{\code{measure}}{What \code{comparisons}, \code{splits}, \code{trend}, \code{over_time},
\code{groups} and \code{folds} show. By default it is the measure that decides which model is best.}
\item{\code{labels}}{Other names for an evaluation's models, classes, groups and columns, as in
\code{c(glm = "Published score", "sex=1" = "Men")}.}
\item{\code{file}}{Write the chart to this file, and not to the current device. It is a vector file
if it ends in .pdf, .svg or .eps, and has 600 dots per inch if it ends in .png or .tiff.}
\item{\code{width}}{The file's width in inches. The default is \code{5.0}.}
\item{\code{height}}{The file's height in inches. The default is \code{4.0}.}
\item{\code{xlim}}{The two ends of the x axis.}
\item{\code{ylim}}{The two ends of the y axis.}
\item{\code{main}}{The title, or \code{""} for none.}
\item{\code{xlab}}{The label of the x axis.}
\item{\code{ylab}}{The label of the y axis.}
\item{\code{col}}{The colour of each model or class in turn, for the first seven.}
\item{\code{lty}}{Their line types likewise, from 1 to 4 or by name.}
}
}
