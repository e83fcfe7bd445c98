"""Queries that have names. Each runs on both engines, and gives the same rows in the same order."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NamedQuery:
    answers: str
    cypher: str


_CATEGORY = "MATCH (c:Category {name: $category}) WHERE c.pgid IS NOT NULL"
_PARTS = f"{_CATEGORY} MATCH (c)-[:HAS_PART]->(p:Part) WHERE p.pgid IS NOT NULL"
_DETECTIONS = f"{_CATEGORY} MATCH (c)<-[:OF_CATEGORY]-(d:Detection)-[:IN_IMAGE]->(i:Image)"
_DETECTION = "i.name AS photo, d.number AS instance, d.score AS score"
_PHOTO = "MATCH (i:Image) WHERE (i.name = $photo OR i.pgid = $photo)"
_KEY = "i.pgid AS key"  # beside `photo`, as two photos may have one name
_BOX = "d.x AS x, d.y AS y, d.width AS width, d.height AS height"
_ABSTRACTIONS = f"{_CATEGORY} MATCH (c)-[:HAS_ABSTRACTION]->(a:Abstraction)"
_MEDIAN = f"{_ABSTRACTIONS} WHERE a.median MATCH (a)-[:HAS_REGION]->(m:MetaRegion)"
_SHARING = f"{_PARTS} MATCH (p)-[:KIND_OF]->(s:Subcategory)<-[:KIND_OF]-(q:Part)<-[:HAS_PART]-(o:Category)"

PRIOR_PHOTOS = 2  # Each chance is drawn toward the usual one as if by so many photos: one coincidence proves little.
_CUES = f"""MATCH (c)-[w:OCCURS_WITH]->(o:Category) MATCH (t:Tally) WHERE t.pgid = o.pgid
WITH c, o, w, 1.0 * t.found / t.searched AS usual, CASE WHEN w.pairs > 0 THEN 1.0 * w.pairs END AS pairs
WITH c, o, w, usual, pairs, (w.together + {PRIOR_PHOTOS} * usual) / (w.photos + {PRIOR_PHOTOS}) AS chance
RETURN c.name AS category, o.name AS other,
       CASE WHEN chance > usual THEN (chance - usual) / (1 - usual)
            WHEN chance < usual THEN (chance - usual) / usual ELSE 0.0 END AS strength,
       w.photos AS photos, w.together AS together, chance, usual,
       w.above / pairs AS above, w.below / pairs AS below, w.beside / pairs AS beside,
       w.overlapping / pairs AS overlapping, w.sum_x / pairs AS x, w.sum_y / pairs AS y,
       w.sum_distance / pairs AS distance, w.sum_scale / pairs AS scale
ORDER BY strength DESC, category, other"""

NAMED = {
    "photos": NamedQuery(
        "Which photos are stored?",
        """MATCH (i:Image) WHERE i.pgid IS NOT NULL
        RETURN i.name AS photo, i.pgid AS key, i.width AS width, i.height AS height, i.regions AS regions
        ORDER BY photo, key""",
    ),
    "regions": NamedQuery(
        "What are a photo's regions, largest first?",
        f"""{_PHOTO} MATCH (r:Region) WHERE r.image = i.pgid AND r.category = ''
        RETURN r.number AS region, r.depth AS depth, r.area AS area,
               r.x AS x, r.y AS y, r.width AS width, r.height AS height
        ORDER BY area DESC, region""",
    ),
    "parts": NamedQuery(
        "What are a category's parts, best supported first?",
        f"""{_PARTS}
        RETURN p.name AS part, p.support AS support, p.area AS area, p.coarse AS coarse, p.fine AS fine
        ORDER BY support DESC, area DESC, part""",
    ),
    "subparts": NamedQuery(
        "Which parts lie directly within a part?",
        f"""{_PARTS} AND p.name = $part MATCH (p)-[:CONTAINS]->(q:Part)
        RETURN q.name AS part, q.support AS support, q.area AS area ORDER BY area DESC, part""",
    ),
    "neighbours": NamedQuery(
        "What are a part's neighbours, strongest first?",
        f"""{_PARTS} AND p.name = $part MATCH (p)-[n:NEIGHBOR]->(q:Part)
        RETURN q.name AS neighbour, n.strength AS strength ORDER BY strength DESC, neighbour""",
    ),
    "evidence": NamedQuery(
        "Which regions was a part learned from?",
        f"""{_PARTS} AND p.name = $part MATCH (r:Region)-[e:INSTANCE_OF]->(p) MATCH (i:Image) WHERE i.pgid = r.image
        RETURN i.name AS photo, e.occurrence AS occurrence, r.number AS region,
               r.x AS x, r.y AS y, r.width AS width, r.height AS height, {_KEY}
        ORDER BY photo, key, occurrence, region""",
    ),
    "learned-from": NamedQuery(
        "Which photos was a category learned from, and which of them did not show it?",
        f"""{_CATEGORY} MATCH (c)-[l:LEARNED_FROM]->(i:Image)
        RETURN i.name AS photo, l.occurrences AS occurrences, {_KEY} ORDER BY occurrences, photo, key""",
    ),
    "labels": NamedQuery(
        "Which objects of a category have been labelled, and is each one's photo complete?",
        f"""{_CATEGORY} MATCH (c)-[:HAS_LABEL]->(d:Label) MATCH (c)-[s:LABELLED]->(i:Image) WHERE i.pgid = d.image
        RETURN i.name AS photo, s.complete AS complete, d.area AS area, {_BOX}, {_KEY}
        ORDER BY photo, key, x, y, area""",
    ),
    "instances-per-photo": NamedQuery(
        "How many instances were detected in each photo that was searched?",
        f"""{_CATEGORY} MATCH (c)-[:SEARCHED]->(i:Image)
        OPTIONAL MATCH (i)<-[:IN_IMAGE]-(d:Detection) WHERE d.category = c.pgid
        RETURN i.name AS photo, i.pgid AS key, count(d.pgid) AS instances ORDER BY instances DESC, photo, key""",
    ),
    "missing-part": NamedQuery(
        "In which photos does a detection lack a part?",
        f"""{_PARTS} AND p.name = $part MATCH (c)<-[:OF_CATEGORY]-(d:Detection)-[:IN_IMAGE]->(i:Image)
        WHERE NOT EXISTS {{ MATCH (d)-[:SHOWS]->(p) }} AND NOT EXISTS {{ MATCH (d)-[:MATCHED]->(p) }}
        RETURN {_DETECTION}, {_KEY} ORDER BY photo, key, instance""",
    ),
    "part-shares": NamedQuery(
        "What share of each detected object does each part take?",
        f"""{_DETECTIONS} MATCH (d)-[s:SHOWS]->(p)
        RETURN i.name AS photo, d.number AS instance, p.name AS part, s.area AS pixels,
               1.0 * s.area / d.area AS share, {_KEY}
        ORDER BY photo, key, instance, part""",
    ),
    "weakest-detections": NamedQuery(
        "Which twenty detections are least certain?",
        f"{_DETECTIONS} RETURN {_DETECTION}, {_BOX}, {_KEY} ORDER BY score, photo, key, instance LIMIT 20",
    ),
    "largest-detections": NamedQuery(
        "Which twenty detections fill most of their photo?",
        f"""{_DETECTIONS} RETURN {_DETECTION}, 1.0 * d.area / i.width / i.height AS share, {_BOX}, {_KEY}
        ORDER BY share DESC, photo, key, instance LIMIT 20""",
    ),
    "explain": NamedQuery(
        "Which parts matched in a photo's detections, and how well?",
        f"""{_PHOTO}
        MATCH (i)<-[:IN_IMAGE]-(d:Detection)-[m:MATCHED]->(p:Part)<-[:HAS_PART]-(c:Category)
        WHERE d.pgid IS NOT NULL
        RETURN c.name AS category, d.number AS instance, p.name AS part, m.likeness AS likeness, m.share AS share
        ORDER BY category, instance, likeness DESC, part""",
    ),
    "texel-counts": NamedQuery(
        "How many elements does each photo have, how large are they, and how much of it do they cover?",
        f"""{_DETECTIONS}
        WITH i, count(d) AS elements, sum(d.area) AS pixels, min(d.area) AS smallest, max(d.area) AS largest
        RETURN i.name AS photo, elements, 1.0 * pixels / elements AS mean_area, smallest, largest,
               1.0 * pixels / i.width / i.height AS coverage, {_KEY}
        ORDER BY photo, key""",
    ),
    "abstractions": NamedQuery(
        "What is in a class's closure, nearest to all exemplars first?",
        f"""{_ABSTRACTIONS} OPTIONAL MATCH (a)-[:EXEMPLAR_OF]->(i:Image)
        RETURN a.number AS abstraction, a.regions AS regions, a.exemplars AS exemplars, a.distance AS distance,
               a.median AS median, i.name AS photo, {_KEY}
        ORDER BY distance, median DESC, abstraction""",
    ),
    "closure-arcs": NamedQuery(
        "Which abstraction came from which, by how many merges?",
        f"""{_ABSTRACTIONS} MATCH (a)-[t:ABSTRACTS_TO]->(b:Abstraction)
        RETURN a.number AS lower, b.number AS upper, t.merges AS merges ORDER BY lower, upper""",
    ),
    "meta-regions": NamedQuery(
        "What are the median's meta-regions?",
        f"{_MEDIAN} RETURN m.name AS part, m.area AS area ORDER BY area DESC, part",
    ),
    "meta-neighbours": NamedQuery(
        "Which of the median's meta-regions touch?",
        f"""{_MEDIAN} MATCH (m)-[n:NEIGHBOR]->(o:MetaRegion)
        RETURN m.name AS part, o.name AS neighbour, n.strength AS strength ORDER BY part, neighbour""",
    ),
    "merges": NamedQuery(
        "How many regions of each exemplar does each of the median's meta-regions merge?",
        f"""{_MEDIAN} MATCH (m)-[:MERGES]->(r:Region) MATCH (i:Image) WHERE i.pgid = r.image
        RETURN i.name AS photo, m.name AS part, count(r) AS regions, {_KEY} ORDER BY photo, key, part""",
    ),
    "together": NamedQuery(
        "Which categories were detected in the same photos?",
        """MATCH (a:Category)<-[:OF_CATEGORY]-(:Detection)-[:IN_IMAGE]->(i:Image)
        MATCH (i)<-[:IN_IMAGE]-(:Detection)-[:OF_CATEGORY]->(b:Category) WHERE a.name < b.name AND i.pgid IS NOT NULL
        RETURN a.name AS one, b.name AS other, count(DISTINCT i.pgid) AS photos ORDER BY photos DESC, one, other""",
    ),
    "taxonomy": NamedQuery(
        "What is each category, and each subcategory, composed of?",
        """MATCH (p)-[e:COMPOSED_OF]->(s:Subcategory) WHERE p.pgid IS NOT NULL AND s.pgid IS NOT NULL
        RETURN p.name AS parent, CASE WHEN p.revision IS NULL THEN 'subcategory' ELSE 'category' END AS parent_kind,
               s.name AS child, s.categories AS shared_by, s.support AS support, s.area AS area
        ORDER BY parent_kind, parent, shared_by DESC, area DESC, child""",
    ),
    "subcategories": NamedQuery(
        "Which part of which category is each subcategory?",
        """MATCH (c:Category)-[:HAS_PART]->(p:Part)-[:KIND_OF]->(s:Subcategory) WHERE s.pgid IS NOT NULL
        RETURN s.name AS subcategory, s.categories AS shared_by, c.name AS category, p.name AS part
        ORDER BY shared_by DESC, subcategory, category""",
    ),
    "relatives": NamedQuery(
        "Which categories share a part with a category?",
        f"""{_SHARING} WHERE o.pgid <> c.pgid
        RETURN o.name AS category, count(s.pgid) AS shared ORDER BY shared DESC, category""",
    ),
    "shared-parts": NamedQuery(
        "Which of a category's parts do others have too, and as what?",
        f"""{_SHARING} WHERE o.pgid <> c.pgid
        RETURN p.name AS part, s.name AS subcategory, o.name AS category, q.name AS counterpart
        ORDER BY part, category""",
    ),
    "context": NamedQuery(
        "How strongly does each category point to each other one, and where does that one lie?",
        f"MATCH (c:Category) WHERE c.pgid IS NOT NULL {_CUES}",
    ),
    "points-to": NamedQuery("What does one category point to?", f"{_CATEGORY} {_CUES}"),
    "similar": NamedQuery(
        "Which regions did the saved searches from a photo find?",
        f"""{_PHOTO} MATCH (i)-[s:RESEMBLES]->(r:Region)
        WITH s, r MATCH (i:Image) WHERE i.pgid = r.image
        RETURN [s.x, s.y, s.width, s.height] AS example, i.name AS photo, r.number AS region, s.score AS score,
               r.x AS x, r.y AS y, r.width AS width, r.height AS height, {_KEY}
        ORDER BY s.x, s.y, s.width, s.height, score DESC, photo, key, region""",
    ),
}
