"""A real Neo4j on loopback, started from the artifact on Maven Central."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from pathlib import Path

import neo4j
from filelock import FileLock
from platformdirs import user_cache_path

LATEST, OLDEST = "2026.10.2", "5.26.30"
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>partgraph</groupId><artifactId>test-server</artifactId><version>1</version>
<dependencies><dependency>
<groupId>org.neo4j</groupId><artifactId>neo4j</artifactId><version>{version}</version>
<exclusions><exclusion><groupId>blue.strategic.parquet</groupId><artifactId>*</artifactId></exclusion></exclusions>
</dependency></dependencies></project>"""
MAIN = {LATEST: "org.neo4j.server.Neo4jCommunity", OLDEST: "org.neo4j.server.CommunityEntryPoint"}
SETTINGS = {
    LATEST: {
        "db.query.default_language": "CYPHER_25",  # as in a new installation
        "server.fleet_discovery.enabled": "false",
        "dbms.fleet_manager.enabled": "false",
    },
    OLDEST: {},
}
OPENS = [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")]

# A short life is spent in loading classes and planning, which neither the second compiler nor G1 speeds up.
BRIEF = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms1g", "-Xmx1g", "-XX:ReservedCodeCacheSize=200m"]
BRIEF += ["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]
LASTING = ["-Xms2g", "-Xmx2g"]


def missing_tools():
    return [tool for tool in ("java", "javac", "mvn", "openssl") if shutil.which(tool) is None]


def jars(version):
    folder = user_cache_path("partgraph") / f"neo4j-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if (folder / "complete").exists():
            return folder / "lib"
        (folder / "pom.xml").write_text(POM.format(version=version))
        fetch = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=lib"]
        subprocess.run(fetch, cwd=folder, check=True, env={"MAVEN_OPTS": " ".join(BRIEF)} | dict(os.environ))
        (folder / "complete").touch()
    return folder / "lib"


class Neo4j:
    def __init__(self, home, version=LATEST, lasting=False):
        self.flags = LASTING if lasting else BRIEF
        self.home, self.version, self.password = home, version, secrets.token_hex(12)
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
        (home / "import").mkdir()
        (home / "plugins").mkdir()
        plugin = shutil.copy(Path(__file__).with_name("Plugin.java"), home)
        javac = ["javac", *(f"-J{flag}" for flag in BRIEF), "-proc:none"]
        subprocess.run([*javac, "-cp", f"{jars(version)}/*", "-d", home / "built", plugin], check=True)
        shutil.move(shutil.make_archive(home / "plugin", "zip", home / "built"), home / "plugins" / "plugin.jar")
        settings = {
            "server.bolt.listen_address": f"127.0.0.1:{self.port}",
            "server.bolt.advertised_address": f"127.0.0.1:{self.port}",
            "server.bolt.tls_level": "OPTIONAL",
            "dbms.ssl.policy.bolt.enabled": "true",
            "dbms.ssl.policy.bolt.client_auth": "NONE",
            "server.directories.import": "import",
            "server.http.enabled": "false",
            "dbms.usage_report.enabled": "false",
            "server.memory.pagecache.size": "256m",
            "db.tx_log.preallocate": "false",
            # Each test empties and fills the database, which would have every statement planned again.
            "dbms.cypher.min_replan_interval": "24h",
            "db.index_sampling.background_enabled": "false",
        } | SETTINGS[version]
        if lasting:  # As a server is set up for a store that grows.
            del settings["dbms.cypher.min_replan_interval"], settings["db.index_sampling.background_enabled"]
            settings["server.memory.pagecache.size"] = "2g"
        (home / "conf" / "neo4j.conf").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        self.start()
        with neo4j.GraphDatabase.driver(self.address, auth=("neo4j", "neo4j")) as driver:
            change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $password"
            driver.execute_query(change, password=self.password, database_="system")

    def start(self):
        entry = [
            MAIN[self.version],
            f"--home-dir={self.home}",
            f"--config-dir={self.home / 'conf'}",
        ]
        log = self.home / "console.log"
        with log.open("w") as file:
            java = ["java", *self.flags, *OPENS, "-cp", f"{jars(self.version)}/*"]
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
