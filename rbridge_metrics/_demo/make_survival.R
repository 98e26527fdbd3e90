# Makes gbsg.csv: two Cox models are fitted on the Rotterdam tumour bank, and give each patient of
# the German Breast Cancer Study Group's trial her risk of recurrence or death within five years.
# Run: Rscript make_survival.R [FOLDER]
library(survival)

horizon <- 1826

# The trial took only patients with positive nodes.
development <- subset(rotterdam, nodes > 0)
development$status <- with(development, as.integer(recur == 1 | death == 1 & dtime <= rtime))
development$days <- development$rtime
validation <- transform(gbsg, days = rfstime, size = cut(size, c(0, 20, 50, Inf), levels(rotterdam$size)))

risk <- function(formula) {
  curves <- survfit(coxph(formula, development, model = TRUE), validation, se.fit = FALSE)
  round(1 - c(summary(curves, times = horizon)$surv), 6)
}

predictions <- with(validation, data.frame(
  days, status,
  size_nodes = risk(Surv(days, status) ~ size + log(nodes)),
  full = risk(Surv(days, status) ~ size + log(nodes) + pmax(grade, 2) + log1p(pgr) + age + hormon),
  hormone_therapy = ifelse(hormon == 1, "yes", "no")
))
folder <- c(commandArgs(trailingOnly = TRUE), ".")[1]
write.csv(predictions, file.path(folder, "gbsg.csv"), row.names = FALSE, quote = FALSE)
