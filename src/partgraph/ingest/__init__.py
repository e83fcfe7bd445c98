"""Photo to leaves, segmentation tree, properties and descriptors (Ahuja and Todorovic, section 3)."""
