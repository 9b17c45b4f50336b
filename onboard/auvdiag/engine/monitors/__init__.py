"""Monitors judge a stream with a model and publish diagnoses. The `watch` sees that each still can."""
