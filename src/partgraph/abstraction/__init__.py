"""Generic model abstraction from examples (Keselman and Dickinson)."""
