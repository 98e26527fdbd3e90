# Fits two scorecards, and writes their predictions for two years as loans_2024.csv and
# loans_2025.csv.
#
#   Rscript make_yearly.R [FOLDER]
#
# The shipped files were made with R 4.5.3 and modeldata 1.5.1. CREDITS.md credits the data.
folder <- c(commandArgs(trailingOnly = TRUE), ".")[1]
loans <- na.omit(modeldata::credit_data)

# The data have no dates, so the loans are dealt out at random.
set.seed(2)
loans$year <- sample(c(2023, 2024, 2025), nrow(loans), replace = TRUE, prob = c(0.2, 0.33, 0.47))
loans$quarter <- paste0(loans$year, "-Q", sample(4, nrow(loans), replace = TRUE))
# In 2025 most good loans of home owners are taken out, as in a fall of house prices. The champion,
# which takes owning a home as a good sign, then underrates its best grades.
is_lost <- with(loans, year == 2025 & Home == "owner" & Status == "good" & runif(nrow(loans)) < 0.7)
loans <- loans[!is_lost, ]

formulas <- list(
  champion = Status == "bad" ~ log1p(Seniority) + Records + I(Home == "owner") + log1p(Income),
  challenger = Status == "bad" ~ log1p(Seniority) + Records + I(Job == "partime") +
    log1p(Income) + I(Amount / Price)
)
rows <- with(loans, data.frame(quarter, marital = ifelse(Marital == "married", "married", "other")))
for (name in names(formulas)) {
  model <- glm(formulas[[name]], binomial, loans[loans$year == 2023, ])
  pd <- round(predict(model, loans, type = "response"), 4)
  rows[[name]] <- pd
  rows[[paste0(name, "_grade")]] <- cut(pd, c(0, 0.1, 0.2, 0.35, 0.55, 1), LETTERS[1:5])
}
rows$status <- loans$Status

for (year in c(2024, 2025)) {
  of_year <- rows[loans$year == year, ]
  file <- file.path(folder, sprintf("loans_%d.csv", year))
  write.csv(of_year[order(of_year$quarter), ], file, row.names = FALSE, quote = FALSE)
}
