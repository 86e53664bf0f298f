"""What writes edit programs: the built-in line model, and language models. `kinds` joins them."""
