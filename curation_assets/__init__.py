"""Labels for documents. Curation deletes nothing: it writes columns."""
