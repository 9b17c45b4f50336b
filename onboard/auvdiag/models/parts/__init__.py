"""Names the failed part from what each command is known to do to the vehicle. docs/parts.md has the method.

`grid` puts readings on a time grid, `physics` predicts each response from the commands, and `tracker` weighs
what is left over. `estimator` runs them, with `buoyancy`, `battery` and `depth_step`.
"""
