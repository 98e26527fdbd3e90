library(dplyr)

homes <- MASS::Boston %>% mutate(river = ifelse(chas == 1, "riverside", "inland"))
older <- homes[seq(1, 506, by = 2), ]
newer <- homes[seq(2, 506, by = 2), ]
price_model <- lm(medv ~ lstat + rm + crim, older)

checked <- broom::augment(price_model, newdata = newer)
by_river <- checked %>%
  group_by(river) %>%
  summarise(n = n(), rmse = sqrt(mean((medv - .fitted)^2)), mae = mean(abs(medv - .fitted)))
by_river

checked %>% summarise(r_squared = 1 - sum((medv - .fitted)^2) / sum((medv - mean(medv))^2))
