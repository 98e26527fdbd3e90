library(caret)

pima <- MASS::Pima.te
pima$type <- relevel(pima$type, "Yes")
set.seed(7)
in_train <- createDataPartition(pima$type, p = 0.75, list = FALSE)
training <- pima[in_train, ]
testing <- pima[-in_train, ]

ctrl <- trainControl(method = "cv", number = 5, classProbs = TRUE,
                     summaryFunction = twoClassSummary)
fit <- train(type ~ glu + bmi + ped + age, data = training, method = "glm",
             metric = "ROC", trControl = ctrl)
fit
fit$resample

classes <- predict(fit, testing)
probabilities <- predict(fit, testing, type = "prob")
confusionMatrix(classes, testing$type)

scored <- data.frame(obs = testing$type, pred = classes, probabilities)
twoClassSummary(scored, lev = levels(scored$obs))
mnLogLoss(scored, lev = levels(scored$obs))
varImp(fit)
