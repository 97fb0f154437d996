//! Checks that stop a regression: budgets and differences between results.
