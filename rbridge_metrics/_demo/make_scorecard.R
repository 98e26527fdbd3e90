# Fits the demo's credit scorecard and writes its predictions as credit.csv.
#
#   Rscript make_scorecard.R [FOLDER]
#
# The shipped file was made with R 4.5.3 and modeldata 1.5.1. CREDITS.md credits the data.

folder <- c(commandArgs(trailingOnly = TRUE), ".")[1]
loans <- na.omit(modeldata::credit_data)

# The data have no dates, so the periods are constructed: the loans are dealt out at random. Period 2
# then loses most applicants who have long held their job, which shifts the scores. Period 3 loses
# half of its good loans, as in a downturn, so that the model underrates the risk.
set.seed(1)
periods <- c("development", "period 1", "period 2", "period 3")
loans$period <- sample(periods, nrow(loans), replace = TRUE, prob = c(0.33, 0.15, 0.3, 0.22))
kept <- with(loans, ifelse(
  period == "period 2", exp(-Seniority / 6), ifelse(period == "period 3" & Status == "good", 0.5, 1)
))
loans <- loans[runif(nrow(loans)) < kept, ]

model <- glm(
  Status == "bad" ~ log1p(Seniority) + Records + I(Job == "partime") + I(Home == "owner") +
    log1p(Income) + I(Amount / Price),
  binomial, loans[loans$period == "development", ]
)
loans$pd <- round(predict(model, loans, type = "response"), 4)
loans$grade <- cut(loans$pd, c(0, 0.05, 0.1, 0.2, 0.35, 0.55, 1), LETTERS[1:6])

rows <- with(loans[order(loans$period), ], data.frame(period, grade, pd, status = Status))
write.csv(rows, file.path(folder, "credit.csv"), row.names = FALSE, quote = FALSE)
