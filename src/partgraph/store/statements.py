"""The store's statements that do not follow from the schema, in the Cypher that both engines accept."""

HEADER = "MATCH (s:Store {pgid: 'store'}) RETURN s.backbone AS backbone"

CREATE_HEADER = """
MERGE (s:Store {pgid: 'store'}) ON CREATE SET s.format = $format, s.backbone = $backbone, s.writes = 0"""

TAKE_TURN = "MATCH (s:Store {pgid: 'store'}) SET s.writes = s.writes + 1 RETURN s.format AS format"

PHOTO_COUNTS = """
MATCH (c:Category)-[r:LEARNED_FROM]->(i:Image) WHERE c.pgid IS NOT NULL AND i.pgid IS NOT NULL AND r.occurrences > 0
RETURN c.pgid AS category, count(i) AS photos"""
