"""One evaluator for both kinds of classifier: folds, trials through the engine, and their scores."""
