"""Facts about the public Haizhe data set. No recipe depends on them."""

LABELS = {
    "Normal": "normal",
    "AddWeight": "added_weight",
    "PressureGain_constant": "depth_sensor_bias",
    "PropellerDamage_bad": "propeller_severe",
    "PropellerDamage_slight": "propeller_slight",
}
# The first column of the paper's Table 2. The rest of that table is zero.
MISS_COSTS = {"added_weight": 0.2, "depth_sensor_bias": 0.2, "propeller_severe": 1.0, "propeller_slight": 0.6}
# A constant bias shows only at the surface.
HIDDEN_WHEN_SUBMERGED = "depth_sensor_bias"
CREDIT = (
    'Ji, Yao, Li, Tang and Tian, "Autonomous underwater vehicle fault diagnosis dataset", '
    "Data in Brief 39 (2021) 107477, doi:10.17632/7rp2pmr6mx.1, CC BY 4.0"
)


def owns(folder_names: set[str]) -> bool:
    return bool(folder_names & LABELS.keys() - {"Normal"})
