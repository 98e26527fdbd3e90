boston <- MASS::Boston
set.seed(2024)
folds <- caret::createFolds(boston$medv, k = 5)

rmse <- numeric(length(folds))
for (i in seq_along(folds)) {
  held_out <- boston[folds[[i]], ]
  fit <- lm(medv ~ lstat + rm + crim, boston[-folds[[i]], ])
  guess <- predict(fit, held_out)
  rmse[i] <- sqrt(mean((held_out$medv - guess)^2))
  cat("Fold", i, "R2:", caret::R2(guess, held_out$medv, formula = "traditional"), "\n")
}
cat("Mean RMSE:", mean(rmse), "SD:", sd(rmse), "\n")
