# The caret model that the demo ports to scikit-learn. `rbridge demo` runs this.

fit <- caret::train(type ~ ., MASS::Pima.tr, "glm", trControl = caret::trainControl("none"))
saveRDS(fit, "pima_glm.rds")
