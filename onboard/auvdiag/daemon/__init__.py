"""The adapters round the engine: `inputs` -> `backlog` -> `service` -> sockets, log and disk.

`loop` owns the clock and the poll. Whatever can block runs on a `worker` thread.
"""
