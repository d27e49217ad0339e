package dev.glovebox.tests.operations;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.tests.harness.Guests.failure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.glovebox.api.Approval;
import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.McpServerInfo;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.SandboxState;
import dev.glovebox.api.SnapshotInfo;
import dev.glovebox.api.VolumeInfo;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.client.wire.Config;
import dev.glovebox.ledger.Ledger;
import dev.glovebox.mcp.Mcp;
import dev.glovebox.policy.Policy;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.runtime.RuntimeOptions;
import dev.glovebox.runtime.internal.home.Tables;
import dev.glovebox.runtime.internal.snapshot.SnapshotManifest;
import dev.glovebox.runtime.internal.snapshot.SnapshotRecord;
import dev.glovebox.runtime.internal.store.JsonTable;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.RecordComponent;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Opens a home that release 0.1 wrote. A failure here means that an upgrade would lose someone's state. */
@Tag("quick")
class OldHomeTest {
    private static final Path FIXTURE = Path.of("src/test/resources/homes/0.1");
    private static final Instant WRITTEN = Instant.parse("2026-12-26T07:20:00Z");

    @TempDir
    Path home;

    @BeforeEach
    void copy() throws IOException, SQLException {
        try (Stream<Path> tree = Files.walk(FIXTURE)) {
            for (Path file : tree.filter(Files::isRegularFile).toList()) {
                Path copy = home.resolve(FIXTURE.relativize(file).toString().replace(".db.sql", ".db"));
                Files.createDirectories(copy.getParent());
                if (copy.toString().endsWith(".db")) {
                    execute(copy, Files.readString(file));
                } else {
                    Files.copy(file, copy);
                }
            }
        }
    }

    private static void execute(Path database, String sql) throws SQLException {
        try (Connection connection = DriverManager.getConnection("jdbc:sqlite:" + database);
                Statement statement = connection.createStatement()) {
            statement.executeUpdate(sql);
        }
    }

    private static Clock clock(Duration later) {
        return Clock.offset(Clock.systemUTC(), Duration.between(Instant.now(), WRITTEN.plus(later)));
    }

    private GloveboxRuntime open(Duration later) {
        return GloveboxRuntime.open(
                home, new RuntimeOptions(0, RuntimeOptions.standard().egress(), clock(later)));
    }

    @Test
    void keepsItsKeysSecretsApprovalsAndTrail() throws IOException {
        try (GloveboxRuntime runtime = open(Duration.ZERO)) {
            Ledger ledger = runtime.ledger();
            Principal agent = ledger.keys().authenticate("the key of nightly");
            Policy policy = ledger.keys().ceiling(agent.id()).orElseThrow();
            Approval held = ledger.approvals().pending(OPERATOR).getFirst();

            assertThat(policy.allowsServer("greeter")).isTrue();
            assertThat(policy.text()).contains("/admin/**", "Bearer {}", "acme/app.git");
            assertThat(ledger.secretValues().read("TOKEN")).contains("a fixture");
            assertThat(held.url()).isEqualTo("https://docs.example.test/notes");
            try (var body = ledger.approvals().body(OPERATOR, held.id())) {
                assertThat(body).hasContent("hello");
            }
            assertThat(ledger.retention().get()).contains(Duration.ofDays(3650));
            assertThat(ledger.audit().verify(OPERATOR).problem()).isNull();
            assertThat(ledger.audit()
                            .after(OPERATOR, AuditFilter.ALL.withSandbox("worker"), 0, 100)
                            .records())
                    .extracting(AuditRecord::action, AuditRecord::key)
                    .contains(tuple("egress.request", "nightly"));
        }
        assertThat(Config.load(home).isolation()).containsExactly(Isolation.GVISOR);
    }

    @Test
    void keepsItsSandboxesSnapshotsVolumesAndServers() {
        try (GloveboxRuntime runtime = open(Duration.ZERO);
                Mcp mcp = new Mcp(runtime, clock(Duration.ZERO))) {
            Principal agent = runtime.ledger().keys().authenticate("the key of nightly");
            SandboxInfo worker = runtime.sandboxes().get(agent, "worker").info();
            McpServerInfo greeter = mcp.gateway().get(OPERATOR, "greeter");

            assertThat(worker.state()).isEqualTo(SandboxState.PAUSED);
            assertThat(worker.labels()).isEqualTo(Map.of("team", "docs"));
            assertThat(worker.volumes()).containsExactly(new VolumeMount("data", "/data", true));
            assertThat(runtime.volumes().list(OPERATOR))
                    .extracting(VolumeInfo::name)
                    .containsExactly("data");
            assertThat(greeter.state()).isEqualTo(McpServerInfo.State.READY);
            assertThat(greeter.pinned().tools())
                    .extracting(McpServerInfo.Tool::name, McpServerInfo.Tool::grant)
                    .containsExactly(tuple("greet", "read"));
            // Files are looked for only once the manifest's signature holds and it has been read.
            SandboxSpec copy = SandboxSpec.builder().from("checkpoint").build();
            assertThat(failure(
                            ErrorCode.SNAPSHOT_DAMAGED,
                            () -> runtime.sandboxes().create(agent, copy, Progress.NONE)))
                    .contains("capture/checkpoint.img is missing");
        }
    }

    /** A field that a later release adds is missing from these records, so it needs a default or {@code @Nullable}. */
    @Test
    void itsRecordsHaveEveryFieldThatTodaysCodeRequires() throws Exception {
        Tables tables = Tables.open(home);
        try (var _ = tables.database()) {
            for (var table : List.of(tables.sandboxes(), tables.snapshots(), tables.volumes(), tables.images())) {
                assertThat(table.all()).isNotEmpty();
                assertComplete(table.all());
            }
            for (SnapshotRecord snapshot : tables.snapshots().all()) {
                Path manifest = home.resolve("snapshots").resolve(snapshot.id()).resolve("manifest.json");
                assertComplete(JsonTable.JSON.readValue(manifest, SnapshotManifest.class));
            }
        }
    }

    private static void assertComplete(Object value) throws ReflectiveOperationException {
        if (value instanceof Collection<?> items) {
            for (Object item : items) {
                assertComplete(item);
            }
        } else if (value instanceof Record) {
            for (RecordComponent field : value.getClass().getRecordComponents()) {
                Method accessor = field.getAccessor();
                accessor.setAccessible(true);
                Object inner = accessor.invoke(value);
                if (!field.getAnnotatedType().isAnnotationPresent(Nullable.class)) {
                    assertThat(inner).as("%s", accessor).isNotNull();
                }
                assertComplete(inner);
            }
        }
    }

    @Test
    void retentionSparesWhatIsYoungNamedOrNeededToResume() {
        try (GloveboxRuntime runtime = open(Duration.ofDays(10))) {
            runtime.snapshotRetention().set(OPERATOR, Duration.ofDays(11));
            assertThat(runtime.snapshots().list(OPERATOR)).hasSize(3);

            runtime.snapshotRetention().set(OPERATOR, Duration.ofDays(9));

            assertThat(runtime.snapshots().list(OPERATOR))
                    .extracting(SnapshotInfo::name)
                    .containsExactly("checkpoint", "golden");
            assertThat(home.resolve("snapshots").toFile().list())
                    .as("those two, and the paused sandbox's")
                    .hasSize(3);
        }
    }

    @Test
    void aPrunedTrailVerifiesAndStillShowsACutAtItsEnd() throws SQLException {
        try (GloveboxRuntime runtime = open(Duration.ofDays(10))) {
            runtime.ledger().retention().set(OPERATOR, Duration.ofDays(9));

            assertThat(runtime.ledger()
                            .audit()
                            .after(OPERATOR, AuditFilter.ALL, 0, 100)
                            .records())
                    .isNotEmpty()
                    .allMatch(record -> record.time().isAfter(WRITTEN));
            assertThat(runtime.ledger().audit().verify(OPERATOR).problem()).isNull();
        }
        execute(home.resolve("ledger/audit.db"), "DELETE FROM audit WHERE seq = (SELECT max(seq) FROM audit)");

        try (GloveboxRuntime runtime = open(Duration.ofDays(10))) {
            assertThat(runtime.ledger().audit().verify(OPERATOR).problem()).contains("missing");
        }
    }
}
