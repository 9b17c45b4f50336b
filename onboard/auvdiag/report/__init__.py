"""Reports. `history` gathers a replay as it runs, `panels` and `vehicle` arrange it, and `page` writes HTML.

`wear` measures a dive, `season` compares dives, and `batch` runs many missions.
"""
