from auvdiag.engine.streams.navigation.windowing import LEAD_IN_STEPS, MAX_FILLED, MIN_READINGS, PAUSE_S

__all__ = ["LEAD_IN_STEPS", "MAX_FILLED", "MIN_READINGS", "PAUSE_S"]
