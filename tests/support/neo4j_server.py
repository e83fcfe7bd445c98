"""A real Neo4j on loopback, started from the artifact on Maven Central."""

import secrets
import shutil
import socket
import subprocess
import time

import neo4j
from filelock import FileLock
from platformdirs import user_cache_path

VERSION = "5.26.30"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>partgraph</groupId><artifactId>test-server</artifactId><version>1</version>
<dependencies><dependency>
<groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{VERSION}</version>
</dependency></dependencies></project>"""
OPENS = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")]


def missing_tools():
    return [tool for tool in ("java", "mvn", "openssl") if shutil.which(tool) is None]


def jars():
    folder = user_cache_path("partgraph") / f"neo4j-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if (folder / "complete").exists():
            return folder / "lib"
        (folder / "pom.xml").write_text(POM)
        subprocess.run(
            ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=lib"], cwd=folder, check=True
        )
        (folder / "complete").touch()
    return folder / "lib"


class Neo4j:
    def __init__(self, home):
        self.home, self.password = home, secrets.token_hex(12)
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.address = f"bolt://127.0.0.1:{self.port}"
        keys = home / "certificates" / "bolt"
        keys.mkdir(parents=True)
        certificate = (
            "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout private.key -out public.crt"
        )
        subprocess.run(certificate.split(), cwd=keys, check=True, capture_output=True)
        (home / "conf").mkdir()
        settings = {
            "server.bolt.listen_address": f"127.0.0.1:{self.port}",
            "server.bolt.advertised_address": f"127.0.0.1:{self.port}",
            "server.bolt.tls_level": "OPTIONAL",
            "dbms.ssl.policy.bolt.enabled": "true",
            "dbms.ssl.policy.bolt.client_auth": "NONE",
            "server.http.enabled": "false",
            "dbms.usage_report.enabled": "false",
            "server.memory.pagecache.size": "256m",
            "db.tx_log.preallocate": "false",
        }
        (home / "conf" / "neo4j.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        self.start()
        with neo4j.GraphDatabase.driver(self.address, auth=("neo4j", "neo4j")) as driver:
            change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $password"
            driver.execute_query(change, password=self.password, database_="system")

    def start(self):
        entry = [
            "org.neo4j.server.CommunityEntryPoint",
            f"--home-dir={self.home}",
            f"--config-dir={self.home / 'conf'}",
        ]
        log = self.home / "console.log"
        with log.open("w") as file:
            java = ["java", "-Xmx1g", "-XX:TieredStopAtLevel=1", *OPENS, "-cp", f"{jars()}/*"]
            self.process = subprocess.Popen([*java, *entry, "--console-mode"], stdout=file, stderr=file)
        deadline = time.monotonic() + 180
        while "Started." not in log.read_text():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Neo4j did not start:\n{log.read_text()}")
            time.sleep(0.2)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def run(self, cypher, **parameters):
        """As an outside client."""
        with neo4j.GraphDatabase.driver(self.address, auth=("neo4j", self.password)) as driver:
            return [record.data() for record in driver.execute_query(cypher, parameters).records]
