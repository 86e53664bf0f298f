"""The edit-program language: reading, running and deriving programs, and showing their edits."""
