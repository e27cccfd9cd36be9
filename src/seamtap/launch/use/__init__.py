"""What `--use` adds to a launch: the model's name and limits, and a stand-in for a login that is missing.

The tap sends each call to the model whatever the harness asks for. A login that the harness has is left in place, since
the tap keeps it for the harness's own upstream, also in a fallback, and sends it nowhere else. A launch without
`--use` imports nothing from here.
"""
