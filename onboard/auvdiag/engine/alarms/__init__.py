"""The only code that raises or clears: `evidence` and `policy` for models, `lifecycle` for all."""
