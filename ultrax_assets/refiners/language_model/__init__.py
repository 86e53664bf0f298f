"""Refiners in which a language model writes the programs: `local` runs one, `server` calls one.

Both cut documents into `windows`, and merge the replies by `postprocessing`.
"""
