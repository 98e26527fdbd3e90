library(rms)

f <- lrm(type ~ glu + bmi + ped + age, MASS::Pima.tr, x = TRUE, y = TRUE, eps = 1e-10)
set.seed(1)
validate(f, B = 10)

p <- predict(f, MASS::Pima.te, type = "fitted")
y <- as.numeric(MASS::Pima.te$type == "Yes")
v <- val.prob(p, y)
c_statistic <- v["C (ROC)"]
oe_ratio <- sum(y) / sum(p)
round(v, 3)
