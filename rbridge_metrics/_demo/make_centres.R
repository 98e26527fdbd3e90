# Makes centres.csv: two Cox models are fitted on the German Breast Cancer Study Group's trial, and
# give patients of the Rotterdam tumour bank their risks of recurrence or death within one, three and
# five years, in each of five imputed data sets.
#
#   Rscript make_centres.R [FOLDER]
#
# The shipped file was made with R 4.5.3 and mice 3.19. CREDITS.md credits the data.
library(survival)
folder <- c(commandArgs(trailingOnly = TRUE), ".")[1]
horizons <- c(1, 3, 5)

development <- with(gbsg, data.frame(
  years = rfstime / 365.25,
  status,
  size = cut(size, c(0, 20, 50, Inf), levels(rotterdam$size)),
  log_nodes = log(nodes),
  high_grade = as.numeric(grade == 3),
  log_pgr = log1p(pgr)
))
models <- list(
  size_nodes = coxph(Surv(years, status) ~ size + log_nodes, development),
  full = coxph(Surv(years, status) ~ size + log_nodes + high_grade + log_pgr, development)
)

# The trial took only patients with positive nodes. The bank is one hospital's, so the centres are
# constructed: they are its patients in six runs of years of surgery.
bank <- subset(rotterdam, nodes > 0)
patients <- with(bank, data.frame(
  centre = cut(year, c(0, 1984, 1986, 1988, 1990, 1991, Inf), LETTERS[1:6]),
  years = round(rtime / 365.25, 3),
  status = as.integer(recur == 1 | death == 1 & dtime <= rtime),
  size,
  log_nodes = log(nodes),
  high_grade = as.numeric(grade == 3),
  log_pgr = log1p(pgr)
))

# It is complete, too, so two predictors are taken away from some patients at random. The imputation
# uses the outcome, as the status and the cumulative hazard (White and Royston 2009).
set.seed(3)
patients$log_pgr[runif(nrow(patients)) < 0.35] <- NA
patients$high_grade[runif(nrow(patients)) < 0.2] <- NA
patients$hazard <- mice::nelsonaalen(patients, years, status)
predictors <- mice::make.predictorMatrix(patients)
predictors[, "years"] <- 0
imputed <- mice::mice(patients, m = 5, predictorMatrix = predictors, printFlag = FALSE)
long <- mice::complete(imputed, "long")

rows <- long[c(".imp", ".id", "centre", "years", "status")]
for (name in names(models)) {
  curves <- survfit(models[[name]], long, se.fit = FALSE)
  risks <- 1 - t(summary(curves, times = horizons)$surv)
  rows[paste0(name, "_", horizons)] <- round(risks, 4)
}
write.csv(rows, file.path(folder, "centres.csv"), row.names = FALSE, quote = FALSE)
