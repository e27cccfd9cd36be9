"""How much the detectors find, how often they are wrong, and how fast they read."""
