library(testthat)
library(rbridgemetrics)

test_check("rbridgemetrics")
