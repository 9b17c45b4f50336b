"""What evaluating either kind of classifier takes: folds, jobs, trials, metrics and tables."""
