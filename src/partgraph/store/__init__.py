"""The store: its schema, its Cypher, its records and the two engines. It runs no algorithm."""
