"""The store: its schema, every Cypher statement, and the two engines."""
