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
\item{...}{Any of the further arguments below, by name.}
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
\item{\code{missing}}{Rows with a missing value or an infinite score are always left out. Unless
this is \code{"drop"}, that is reported as one of the conventions. The default is \code{"raise"}.}
\item{\code{truth_in}}{Says that the data is a confusion matrix, with the truth in its \code{rows}
or its \code{columns}.}
\item{\code{sheet}}{The worksheet of an Excel file, or the object of an .RData file, to read.}
\item{\code{delimiter}}{The delimiter of a text file, if it cannot be detected.}
\item{\code{decimal}}{The decimal mark of a text file, if it cannot be detected.}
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
\item{\code{main_split}}{The split of the figures that name none.}
\item{\code{accept}}{For figures by name, the codes of the conventions that may explain a
difference. A failure names them. One that changes the rows must hold for every figure.}
\item{\code{ignore}}{The names of figures to leave out, in which \code{*} stands for any text.}
\item{\code{tolerance}}{The absolute difference that is allowed because the port's predictions were
rounded. It never applies between a script's figures and ours.}
\item{\code{against}}{Which of the script's predictions the port must equal: an R variable or
expression as the script leaves it, a model's name, or a line. Give one for each of the port's
models. It is needed if the script has several that differ, or none from a model.}
\item{\code{rscript}}{The Rscript of the R that runs the script. The default is as \code{RBRIDGE_R}
says.}
\item{\code{folder}}{The folder in which the script runs. The default is its own.}
\item{\code{split_order}}{The splits in order of time, where their labels do not show it as dates
with a year do. Without an order there is no latest split, and no baseline but the development
rows.}
\item{\code{within}}{For a port that cannot be equal row by row, the margin of each measure, as in
\code{c(auc = 0.01)}. It is equivalent if the whole paired interval of each difference lies inside
its margin.}
\item{\code{args}}{The script's arguments, which it finds in \code{commandArgs}.}
}
}
