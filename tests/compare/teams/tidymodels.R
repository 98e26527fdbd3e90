library(tidymodels)

set.seed(123)
split <- MASS::Pima.te |> as_tibble() |> initial_split(strata = type)
folds <- vfold_cv(training(split), v = 3)

flow <- workflow() |>
  add_recipe(recipe(type ~ glu + bmi + ped + age, training(split)) |> step_normalize(glu)) |>
  add_model(logistic_reg())

resampled <- fit_resamples(flow, folds)
collect_metrics(resampled)

scored <- flow |> fit(training(split)) |> augment(testing(split))
scores <- metric_set(accuracy, sens, spec, f_meas, roc_auc, pr_auc, mn_log_loss)
scored |> scores(truth = type, .pred_Yes, estimate = .pred_class, event_level = "second")
scored |> conf_mat(type, .pred_class)
scored |> roc_curve(type, .pred_Yes, event_level = "second") |> autoplot()
