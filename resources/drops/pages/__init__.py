"""An HTML page as text, with what the markup says of each line."""
