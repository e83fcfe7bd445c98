"""Discovery, graph-union and detection (Ahuja and Todorovic, sections 4 and 5)."""
