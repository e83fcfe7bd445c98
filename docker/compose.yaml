name: partgraph

services:
  neo4j:
    image: neo4j:2026.10.2-community
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD to 8 or more characters, without a slash}"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
      NEO4J_db_query_default__language: CYPHER_25
    ports:
      - "127.0.0.1:7474:7474"
      - "127.0.0.1:7687:7687"
    volumes:
      - neo4j-data:/data
    healthcheck:
      test: ["CMD-SHELL", "NEO4J_USERNAME=neo4j NEO4J_PASSWORD=\"$${NEO4J_AUTH#neo4j/}\" cypher-shell 'RETURN 1'"]
      interval: 10s
      timeout: 15s
      retries: 12
      start_period: 30s
    restart: unless-stopped

  partgraph:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    profiles: [cli]
    depends_on:
      neo4j:
        condition: service_healthy
    environment:
      PARTGRAPH_STORE: bolt://neo4j:7687
      NEO4J_PASSWORD: "${NEO4J_PASSWORD:?Set NEO4J_PASSWORD}"
    volumes:
      - "${PARTGRAPH_WORK:-.}:/work"
      - cache:/cache

volumes:
  neo4j-data:
  cache:
