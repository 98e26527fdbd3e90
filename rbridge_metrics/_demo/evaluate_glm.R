# The evaluation of the diabetes model, as a team might have it in R.
# `data` holds the test rows with the model's predictions.

library(caret)
library(pROC)

observed <- factor(data$diabetes, levels = c("No", "Yes"))
risk <- data$.pred_Yes
called <- factor(ifelse(risk >= 0.5, "Yes", "No"), levels = levels(observed))

confusion <- confusionMatrix(called, observed, positive = "Yes")
curve <- roc(observed, risk, levels = c("No", "Yes"), direction = "<")
areas <- ROCR::prediction(risk, observed)

list(
  overall = confusion$overall[c("Accuracy", "Kappa", "AccuracyLower", "AccuracyUpper")],
  classes = confusion$byClass[c("Sensitivity", "Specificity", "Detection Rate")],
  delong = ci.auc(curve),
  aucpr = ROCR::performance(areas, "aucpr")@y.values[[1]],
  brier = round(mean((risk - (observed == "Yes"))^2), 4)
)
