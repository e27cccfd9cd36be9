"""What is known of the harnesses: who is calling, their tools, and the errors that they retry."""
