set.seed(3)
rows <- sample(150, 90)
fit <- MASS::lda(Species ~ Sepal.Length + Sepal.Width, iris[rows, ])
out <- predict(fit, iris[-rows, ])

confusion <- table(iris$Species[-rows], out$class)
confusion
mean(out$class == iris$Species[-rows])
recall <- diag(confusion) / rowSums(confusion)
precision <- diag(confusion) / colSums(confusion)
macro_f1 <- mean(2 * precision * recall / (precision + recall))
pROC::multiclass.roc(iris$Species[-rows], out$posterior)
