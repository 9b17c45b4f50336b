"""The model of what commands do to a vehicle, and of how its parts fail. docs/method.md has the equations.

`grid` puts readings on a time grid, `effectors` and `hull` make the `prediction`, `tracker` weighs the
`faults` against what was measured, and each of the `parts` gives its verdicts. `estimator` runs them.
"""
