library(survival)
library(riskRegression)

derivation <- gbsg[gbsg$pid %% 2 == 0, ]
external <- gbsg[gbsg$pid %% 2 == 1, ]
cox <- coxph(Surv(rfstime, status) ~ age + nodes + size, derivation, ties = "breslow", x = TRUE)

external$risk <- predictRisk(cox, external, times = 1500)[, 1]
harrell <- concordance(Surv(rfstime, status) ~ risk, external, reverse = TRUE)
uno <- concordance(Surv(rfstime, status) ~ risk, external, reverse = TRUE, timewt = "n/G2")
c_index <- harrell$concordance

Score(list(cox = cox), Surv(rfstime, status) ~ 1, external, times = 1500, summary = "ipa")
