"""From a drop's files to shards of documents."""
