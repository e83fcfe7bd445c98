"""Overlays, sheets and plots, as Pillow images."""
