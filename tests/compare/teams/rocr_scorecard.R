require(ROCR)

dev <- transform(MASS::Pima.tr, bad = as.integer(type == "Yes"))
oot <- transform(MASS::Pima.te, bad = as.integer(type == "Yes"))

m1 = glm(bad ~ glu + bmi + ped + age, data = dev, family = binomial("logit"))
oot$logodds = predict(m1, oot)
oot$pd = 1 / (1 + exp(-oot$logodds))

pr = prediction(oot$pd, oot$bad)
perf = performance(pr, "tpr", "fpr")
plot(perf, colorize = TRUE); abline(0, 1)

AUROC = performance(pr, "auc")@y.values[[1]]
Gini = 2 * AUROC - 1
KS = max(perf@y.values[[1]] - perf@x.values[[1]])
print(paste("KS:", round(KS * 100, 2), "Gini:", round(Gini * 100, 2)))
