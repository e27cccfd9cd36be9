"""The user's rules: which apply to a call, what each stage does, and how hooks are reached."""
