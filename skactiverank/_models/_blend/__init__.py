"""The default scorer: a logistic model, a forest and boosted trees."""
