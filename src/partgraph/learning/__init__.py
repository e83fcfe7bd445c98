"""Discovery, kinds, the graph-union and corrections (Ahuja and Todorovic, section 4)."""
