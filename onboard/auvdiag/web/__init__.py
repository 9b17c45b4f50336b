"""The vehicle's page: a process of its own, which reaches the daemon through the public client alone."""
