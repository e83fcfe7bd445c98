"""What users ask of a store: named queries, the read-only guard, and the history."""
