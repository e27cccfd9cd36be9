"""The config file: its keys, where it is found, and whether it is trusted."""
