# Diabetes risk in Pima women: fit the model, and evaluate it on the second cohort.

library(caret)
library(pROC)

development <- MASS::Pima.tr
validation <- MASS::Pima.te

set.seed(2024)
fit <- train(type ~ ., development, method = "glm", trControl = trainControl("cv", 5))

risk <- predict(fit, validation, type = "prob")$Yes
called <- predict(fit, validation)

confusionMatrix(called, validation$type, positive = "Yes")

curve <- roc(validation$type, risk)
ci.auc(curve)
plot(curve)

brier <- mean((risk - (validation$type == "Yes"))^2)
cat("Brier score:", round(brier, 4), "\n")
