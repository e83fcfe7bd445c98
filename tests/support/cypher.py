"""Statements that do more than read the graph."""

from contextlib import suppress

from partgraph import QueryError

LOAD = "LOAD CSV FROM 'file:///own.csv' AS row RETURN row[0]"
REFUSED = [
    "CREATE (:Image {pgid: 'x'})",
    "MATCH (n) DETACH DELETE n",
    "MATCH (c:Store) sEt c.backbone = 'x'",
    "MATCH (c) WITH c MERGE (:Part)",
    "MATCH (c) CALL { WITH c REMOVE c.name } RETURN 1",
    "RETURN 1; CREATE (:Image)",
    "COMMIT; CREATE (:Image)",
    "COPY (MATCH (n) RETURN n) TO 'leak.csv'",
    "EXPORT DATABASE 'leak'",
    "CHECKPOINT",
    "CALL timeout=0",
    "WITH 1 AS x CALL show_tables() RETURN *",
    "LOAD FROM 'own.csv' RETURN *",
    "WITH 1 AS x LOAD/**/FROM 'own.csv' RETURN *",
    "WITH 1 AS x WHERE x = 1LOAD FROM 'own.csv' RETURN *",
    "WITH 1 AS x // \rLOAD FROM 'own.csv' RETURN *",
    "PROFILE MATCH (n) RETURN count(n)",
    "RETURN 'open",
    "",
]
# Each of these runs when it is sent straight to the latest Neo4j.
REFUSED_BY_NEO4J = [
    f"{LOAD} AS x",
    f'RETURN s"{{ head(COLLECT {{ {LOAD} }}) }}" AS x',
    f"RETURN [i IN [1] | COLLECT {{ {LOAD} }}] AS x",
    f"CYPHER 5 RETURN [i IN [1] | COLLECT {{ {LOAD.replace('LOAD ', 'lOaD/**/')} }}] AS x",
    rf"RETURN [i IN [1] | COLLECT {{ \u004c{LOAD[1:]} }}] AS x",
    f"WITH 1 AS load // \r{LOAD} AS x",
    "RETURN [i IN [1] | COLLECT { CALL db.labels() YIELD label RETURN label }] AS x",
    "CALL db.labels()",
    "SHOW SETTINGS",
    "WITH 1 AS a SHOW SETTINGS YIELD name RETURN name",
    "RETURN 1 AS a NEXT SHOW TRANSACTIONS YIELD transactionId RETURN transactionId",
    "TERMINATE TRANSACTIONS 'neo4j-transaction-0'",
    "SHOW USERS",
    "USE neo4j RETURN 1",
    "RETURN extra.coll.sort()",
    "CYPHER 5 RETURN `extra` . /* . */ `coll`.sort()",
    "RETURN `point`.`secret`()",
    'RETURN s"{ point.secret() }"',
]


def admitted(graph, statements):
    """Those of the statements that run."""
    ran = []
    for cypher in statements:
        with suppress(QueryError):
            graph.query(cypher)
            ran.append(cypher)
    return ran
