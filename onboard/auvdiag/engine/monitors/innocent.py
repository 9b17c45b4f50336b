"""What the sea and the pilot do to a sound vehicle, and a navigation baseline would call an anomaly."""

from auvdiag.engine.context import Context
from auvdiag.engine.modes import is_piloted
from auvdiag.models.features import View
from auvdiag.models.model import Model, Prediction

# Waves lift the vehicle and press on its gauge. They also sway it, which an autopilot takes for a tilt, so
# that its attitude leaves the accelerometers by several degrees.
MOVED_BY_WAVES = ("depth", "pressure", "accel_x", "accel_y")
# A load in the gripper, or a hold on a structure, pitches a pilot's vehicle by up to this much.
WORK_PITCH_DEG = 25.0
# In these modes nothing levels the vehicle, and thrust alone can heel it for a while. So a tilt counts for
# this share of its time.
UNLEVELLED_MODES, UNLEVELLED_SHARE = ("MANUAL", "ACRO"), 1 / 3


def explain_away(view: View, model: Model, context: Context) -> tuple[View, Prediction]:
    """What the model makes of the view, less the channels of an anomaly that has an innocent cause."""
    prediction, card = model.predict(view), model.card
    # A model of launches cannot do without the depth.
    if not (prediction.explanation and card.marginalises) or card.scaling["launch_ages"]:
        return view, prediction
    excused: list[str] = []
    if context.waves.are_felt and "roll" in card.channels and "roll" not in view.lacking:
        excused += MOVED_BY_WAVES
    if is_piloted(context.mode) and _is_pitched_by_work(prediction):
        excused.append("pitch")
    if not excused:
        return view, prediction
    view = view._replace(lacking=tuple(name for name in card.channels if name in (*view.lacking, *excused)))
    return view, model.predict(view)


def _is_pitched_by_work(prediction: Prediction) -> bool:
    measured, expected = prediction.measured or {}, prediction.expected or {}
    if prediction.inconsistent or "pitch" not in measured:
        return False
    return abs(measured["pitch"] - expected["pitch"]) < WORK_PITCH_DEG


def share_counted(blamed: str, context: Context) -> float:
    """Of the time for which the motion is odd, mostly in this channel."""
    return UNLEVELLED_SHARE if blamed in ("roll", "pitch") and context.mode in UNLEVELLED_MODES else 1.0
