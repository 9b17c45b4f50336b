"""Learning from recordings: what every learner shares, and the learners that need no TensorFlow."""
