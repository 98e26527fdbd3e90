library(MASS)
attach(Boston)
set.seed(1)
train = sample(506, 350)
lm.fit = lm(log(medv) ~ lstat + rm + crim, data = Boston, subset = train)
summary(lm.fit)$coefficients
yhat = exp(predict(lm.fit, Boston[-train, ]))
y = medv[-train]
sqrt(mean((yhat - y)^2))
mean(abs(yhat - y))
test.mse = mean((yhat - y)^2)
rsq = cor(yhat, y)^2
detach()
