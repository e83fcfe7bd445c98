"""How categories and regions relate: the taxonomy, the context, and search by example."""
