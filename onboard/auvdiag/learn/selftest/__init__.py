"""Tests a vehicle's model on the logs that it is learnt from, by cross-validation.

`strangers` finds the logs that hold no diving, or another vehicle. `folds` learns a model without each
dive, and `hearing` runs it on that dive. `faulty` finds the dives that hold a fault. From the rest, `outcome`
sets the model's caution, and says whether it passes on the faults of `injected`.
"""
