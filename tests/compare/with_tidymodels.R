# Quarterly review of the diabetes risk models ---------------------------------

library(tidymodels)
tidymodels_prefer()

preds <- data |>
  as_tibble() |>
  mutate(diabetes = factor(diabetes, levels = c("No", "Yes"))) |>
  pivot_longer(c(glm, knn), names_to = "model", values_to = ".pred_Yes") |>
  mutate(
    .pred_No = 1 - .pred_Yes,
    .pred_class = factor(if_else(.pred_Yes >= 0.5, "Yes", "No"), levels = levels(diabetes))
  )

class_metrics <- metric_set(accuracy, kap, sens, spec, ppv, npv, f_meas, mcc, j_index, bal_accuracy)
prob_metrics <- metric_set(roc_auc, pr_auc, average_precision, mn_log_loss)

# Overall ----------------------------------------------------------------------

overall <- bind_rows(
  preds |>
    group_by(model) |>
    class_metrics(truth = diabetes, estimate = .pred_class, event_level = "second"),
  preds |>
    group_by(model) |>
    prob_metrics(truth = diabetes, .pred_Yes, event_level = "second"),
  preds |>
    group_by(model) |>
    brier_class(truth = diabetes, .pred_No)
)

# Resampling estimates, laid out as collect_metrics() does ----------------------

resampled <- preds |>
  group_by(model, fold) |>
  metric_set(accuracy, roc_auc)(diabetes, .pred_No, estimate = .pred_class) |>
  group_by(model, .metric, .estimator) |>
  summarise(mean = mean(.estimate), n = n(), std_err = sd(.estimate) / sqrt(n), .groups = "drop")

# Subgroups --------------------------------------------------------------------

by_age <- preds |>
  group_by(model, age_group) |>
  summarise(
    n = n(),
    auc = roc_auc_vec(diabetes, .pred_Yes, event_level = "second"),
    recall = recall_vec(diabetes, .pred_class, event_level = "second"),
    .groups = "drop"
  ) |>
  mutate(across(c(auc, recall), \(x) round(x, 3)))

# For the slides ---------------------------------------------------------------

curve <- preds |>
  filter(model == "glm") |>
  roc_curve(diabetes, .pred_Yes, event_level = "second")

matrix <- preds |>
  filter(model == "glm") |>
  conf_mat(diabetes, .pred_class)

list(overall = overall, resampled = resampled, by_age = by_age, curve = curve, glm_matrix = matrix)
