"""The store's statements that do not follow from the schema, in the Cypher that both engines accept."""

HEADER = "MATCH (s:Store {pgid: 'store'}) RETURN s.backbone AS backbone"

CREATE_HEADER = """
MERGE (s:Store {pgid: 'store'}) ON CREATE SET s.format = $format, s.backbone = $backbone, s.writes = 0"""

TAKE_TURN = "MATCH (s:Store {pgid: 'store'}) SET s.writes = s.writes + 1 RETURN s.format AS format"

LEARNED_AMONG = """
MATCH (c:Category {pgid: $category})-[r:LEARNED_FROM]->(i:Image) WHERE i.pgid IN $keys
RETURN i.pgid AS key, r.occurrences AS occurrences"""

EXPLAINED_AMONG = """
MATCH (c:Category)-[r:LEARNED_FROM]->(i:Image) WHERE c.pgid IS NOT NULL AND i.pgid IN $keys AND r.occurrences > 0
RETURN DISTINCT i.pgid AS key"""

EXEMPLARS = """
MATCH (c:Category {pgid: $category})-[r:LEARNED_FROM]->(i:Image) WHERE r.occurrences > 0 AND i.pgid IS NOT NULL
RETURN i.pgid AS key ORDER BY key LIMIT 8"""

PHOTO_COUNTS = """
MATCH (c:Category)-[r:LEARNED_FROM]->(i:Image) WHERE c.pgid IS NOT NULL AND i.pgid IS NOT NULL AND r.occurrences > 0
RETURN c.pgid AS category, count(i) AS photos"""

FORGET_SEARCHES = """
MATCH (c:Category)-[r:SEARCHED]->(i:Image) WHERE c.pgid IN $categories AND i.pgid IN $keys DELETE r"""
