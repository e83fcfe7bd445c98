"""The files that partgraph writes and reads."""
