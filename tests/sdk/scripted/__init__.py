"""A scripted upstream: it says what it is told to, and refuses what a real provider would."""
