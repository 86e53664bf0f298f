"""What an asset and its step are, and what their work shares."""
