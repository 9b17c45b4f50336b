"""What a recording holds, and a draft of a profile for it."""
