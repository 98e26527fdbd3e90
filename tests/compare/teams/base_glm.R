# Diabetes: logistic regression, scored by hand
rm(list = ls())
library(MASS)

data(Pima.te)
data <- Pima.te
summary(data)

set.seed(42)
idx <- sample(nrow(data), 0.7 * nrow(data))
train <- data[idx, ]
test <- data[-idx, ]

model <- glm(type ~ glu + bmi + ped + age, data = train, family = binomial)
summary(model)

probs <- predict(model, newdata = test, type = "response")
pred <- ifelse(probs > 0.35, "Yes", "No")

cm <- table(Predicted = pred, Actual = test$type)
print(cm)

accuracy <- sum(diag(cm)) / sum(cm)
sensitivity <- cm["Yes", "Yes"] / sum(cm[, "Yes"])
specificity <- cm["No", "No"] / sum(cm[, "No"])
precision <- cm["Yes", "Yes"] / sum(cm["Yes", ])
f1 <- 2 * precision * sensitivity / (precision + sensitivity)

cat("Accuracy:", round(accuracy, 3), "\n")
cat(sprintf("Sensitivity: %.1f%%, specificity: %.1f%%\n", 100 * sensitivity, 100 * specificity))
hist(probs)
