# Trains the demo's models with caret and writes their predictions as CSV files.
#
#   Rscript make_predictions.R [FOLDER]
#
# The shipped files were made with R 4.5.3 and caret 7.0-1. CREDITS.md credits the data.

suppressPackageStartupMessages(library(caret))

folder <- c(commandArgs(trailingOnly = TRUE), ".")[1]
write_rows <- function(rows, name) {
  write.csv(rows, file.path(folder, name), row.names = FALSE, quote = FALSE)
}
fit_once <- trainControl(method = "none")
cross_validate <- function(outcome) {
  folds <- createFolds(outcome, k = 5, returnTrain = TRUE)
  trainControl(method = "cv", index = folds, classProbs = TRUE, savePredictions = "final")
}
held_out <- function(model) model$pred[order(model$pred$rowIndex), ]

# Iris: one kNN on raw, z-scored and principal-component measurements; 30 test rows.
set.seed(4)
training <- createDataPartition(iris$Species, p = 0.8, list = FALSE)
knn_classes <- function(preprocessing) {
  model <- train(Species ~ ., iris[training, ],
    method = "knn", preProcess = preprocessing, tuneGrid = data.frame(k = 5), trControl = fit_once
  )
  predict(model, iris[-training, ])
}
write_rows(data.frame(
  Species = iris$Species[-training],
  raw = knn_classes(NULL),
  z_scored = knn_classes(c("center", "scale")),
  pca = knn_classes(c("center", "scale", "pca"))
), "iris.csv")

# Iris: class probabilities from the sepals alone, which leave two species hard to tell apart.
set.seed(1)
sepals <- train(Species ~ Sepal.Length + Sepal.Width, iris,
  method = "lda", trControl = cross_validate(iris$Species)
)
write_rows(
  data.frame(Species = iris$Species, held_out(sepals)[levels(iris$Species)]),
  "iris_probabilities.csv"
)

# Pima: held-out probabilities of diabetes from two models on the same five folds.
set.seed(1)
pima <- rbind(MASS::Pima.tr, MASS::Pima.te)
control <- cross_validate(pima$type)
logistic <- held_out(train(type ~ ., pima, method = "glm", trControl = control))
neighbours <- held_out(train(type ~ ., pima,
  method = "knn", preProcess = c("center", "scale"), tuneGrid = data.frame(k = 15),
  trControl = control
))
write_rows(data.frame(
  id = logistic$rowIndex,
  fold = logistic$Resample,
  age_group = cut(pima$age, c(20, 24, 34, Inf), c("21-24", "25-34", "35+")),
  diabetes = pima$type,
  glm = logistic$Yes,
  knn = neighbours$Yes
), "pima.csv")

# Pima: the model that make_port.py ports to scikit-learn.
original <- train(type ~ ., MASS::Pima.tr, method = "glm", trControl = fit_once)
write_rows(data.frame(
  id = seq_len(nrow(MASS::Pima.te)),
  diabetes = MASS::Pima.te$type,
  p = predict(original, MASS::Pima.te, type = "prob")$Yes
), "pima_glm_r.csv")

# Used cars: a linear model of the price against a tree grown until it overfits.
set.seed(1)
data(cars, package = "caret")
in_training <- seq_len(nrow(cars)) %in% createDataPartition(cars$Price, p = 0.7, list = FALSE)
price_by <- function(...) {
  model <- train(Price ~ Mileage + Cylinder + Cadillac + Saab, cars[in_training, ],
    trControl = fit_once, ...
  )
  round(predict(model, cars), 2)
}
write_rows(data.frame(
  id = seq_len(nrow(cars)),
  split = ifelse(in_training, "train", "test"),
  price = cars$Price,
  linear = price_by(method = "lm"),
  deep_tree = price_by(
    method = "rpart", tuneGrid = data.frame(cp = 0),
    control = rpart::rpart.control(minsplit = 3, minbucket = 1)
  )
), "cars.csv")
