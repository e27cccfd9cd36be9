"""What happens to one call, stage by stage, with no sockets. Start at `run.py`."""
