"""Navigation: `clock`, `timeline`, `screen`, then the checks, and for each model `window` and `fill`."""
