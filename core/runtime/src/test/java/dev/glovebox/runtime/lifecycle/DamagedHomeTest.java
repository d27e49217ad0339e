package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.isolation.jail.Folders;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.io.function.IORunnable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Nothing is deleted because a record is missing, and the advice for each fault works. */
class DamagedHomeTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Path home = fake.runtime().home();

    /** Makes a running and a paused sandbox, a snapshot, a volume and a key. */
    private void work() {
        fake.runtime().volumes().create(OPERATOR, "data", null);
        Sandbox writer = fake.create(spec().name("writer").volume(new VolumeMount("data", "/data", false)));
        write(writer, "/data/note", "in the volume");
        Sandbox paused = fake.create(spec().name("paused"));
        write(paused, "note", "in the snapshot");
        paused.snapshot("first");
        write(paused, "note", "in the pause");
        paused.pause();
        fake.agent("nightly", "");
    }

    private void assertTheWorkIsThere() {
        assertThat(read(fake.sandbox("writer"), "/data/note")).isEqualTo("in the volume");
        fake.sandbox("paused").resume();
        assertThat(read(fake.sandbox("paused"), "note")).isEqualTo("in the pause");
        assertThat(read(fake.create(spec().from("first")), "note")).isEqualTo("in the snapshot");
    }

    private void whileClosed(IORunnable change) {
        fake.restart(change.asRunnable());
    }

    /** Twice, since a first try must not make what a second would accept. */
    private void assertRefused(String... words) {
        for (int attempt = 0; attempt < 2; attempt++) {
            assertThat(failure(ErrorCode.INTERNAL, fake::restart))
                    .contains(words)
                    .contains("glovebox repair");
        }
    }

    private List<String> repair() {
        List<String> report = new ArrayList<>();
        fake.restart(() -> report.addAll(GloveboxRuntime.repair(home)));
        return report;
    }

    private void putBack(String name, byte[] content) throws IOException {
        Files.deleteIfExists(home.resolve(name + "-wal"));
        Files.deleteIfExists(home.resolve(name + "-shm"));
        Files.write(home.resolve(name), content);
    }

    /** Release 0.1 kept nothing in {@code records}. */
    private void makeItAHomeOfTheFirstRelease() throws IOException {
        Folders.delete(home.resolve("records"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "state.db", "ledger/state.db", "ledger/audit.db", "ledger/audit.head", "ledger/audit.key",
                "ledger/secrets.key", "ledger/tokens.key", "snapshots.key", "token", "egress/authority.pem"
            })
    void aFileThatIsMissingEmptyOrDamagedIsNamedAndCanBePutBackOrRepaired(String name) throws IOException {
        work();
        fake.runtime().close();
        Path file = home.resolve(name);
        byte[] whole = Files.readAllBytes(file);

        Files.delete(file);
        assertRefused(file + " is missing");
        putBack(name, new byte[0]);
        assertRefused(file + " is empty");
        whileClosed(() -> putBack(name, whole));
        assertThat(fake.runtime().ledger().keys().list(OPERATOR)).hasSize(1);
        assertThat(fake.runtime().ledger().audit().verify(OPERATOR).problem()).isNull();

        fake.runtime().close();
        byte[] damaged = Files.readAllBytes(file);
        damaged[damaged.length > 4096 ? 4096 : 20] ^= 1;
        putBack(name, damaged);
        assertRefused(file + " is damaged");

        assertThat(repair().getFirst()).startsWith(name);
        assertTheWorkIsThere();
        try (Stream<Path> aside = Files.walk(home.resolve("set-aside"))) {
            assertThat(aside.filter(path -> path.endsWith(name)).findAny().orElseThrow())
                    .hasBinaryContent(damaged);
        }
        assertThat(fake.audit(AuditFilter.ALL.withAction("home.repair"))).hasSize(1);
        assertThat(repair()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"state.db", "ledger/state.db", "ledger/audit.db"})
    void anOlderDatabaseIsRefusedAndRepaired(String name) throws IOException {
        fake.restart();
        fake.runtime().close();
        byte[] older = Files.readAllBytes(home.resolve(name));
        fake.restart();
        work();
        fake.runtime().close();

        putBack(name, older);

        assertRefused(home.resolve(name) + " is older");
        assertThat(fake.host().machines()).hasSize(1);
        repair();
        assertTheWorkIsThere();
    }

    @ParameterizedTest
    @ValueSource(strings = {"state.db", "ledger/state.db", "ledger/audit.db"})
    void aLogThatIsLostAfterACrashShows(String name) throws IOException {
        fake.create(spec().name("early"));
        fake.restart();
        fake.sandbox("early").pause();
        fake.agent("nightly", "");
        byte[] withoutItsLog = Files.readAllBytes(home.resolve(name));
        fake.runtime().close();

        putBack(name, withoutItsLog);

        assertRefused(home.resolve(name) + " is older", "-wal");
    }

    @Test
    void aBackupUnpackedOverTheHomeIsRefusedAndOneVolumeGetsOneWriter() throws IOException {
        fake.runtime().volumes().create(OPERATOR, "data", null);
        var mount = new VolumeMount("data", "/data", false);
        fake.create(spec().name("earlier").volume(mount)).pause();
        fake.runtime().close();
        Map<Path, byte[]> backup = new HashMap<>();
        backup.put(home.resolve("state.db"), Files.readAllBytes(home.resolve("state.db")));
        try (Stream<Path> files = Files.walk(home.resolve("records"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                backup.put(file, Files.readAllBytes(file));
            }
        }
        fake.restart();
        fake.sandbox("earlier").remove();
        fake.advance(Duration.ofSeconds(1));
        write(fake.create(spec().name("later").volume(mount)), "/data/note", "newer");
        fake.runtime().close();

        for (var file : backup.entrySet()) {
            Files.write(file.getKey(), file.getValue());
        }

        assertRefused("state.db is older");
        repair();
        assertThat(fake.sandboxes()).extracting(SandboxInfo::name).containsExactly("later");
        assertThat(read(fake.sandbox("later"), "/data/note")).isEqualTo("newer");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aHomeWithNoCopiesOfItsRecordsGetsItsFilesBackUnderNewNames(boolean missing) throws IOException {
        fake.runtime().close();
        byte[] older = Files.readAllBytes(home.resolve("state.db"));
        fake.restart();
        work();
        fake.sandbox("writer").remove();
        Path image = home.resolve("store").resolve(fake.addImage("mine").hash());
        Files.write(image, HexFormat.of().parseHex("00".repeat(1024) + "e2e1f5e0"));
        fake.runtime().close();
        makeItAHomeOfTheFirstRelease();

        if (missing) {
            Files.delete(home.resolve("state.db"));
            assertRefused("state.db is missing");
            assertThat(String.join("\n", repair())).contains("volume export recovered-", "create --from recovered-");
        } else {
            whileClosed(() -> putBack("state.db", older));
        }

        assertThat(image).exists();
        String volume = fake.runtime().volumes().list(OPERATOR).getFirst().name();
        assertThat(read(fake.create(spec().volume(new VolumeMount(volume, "/data", true))), "/data/note"))
                .isEqualTo("in the volume");
        assertThat(fake.snapshots())
                .map(snapshot -> read(fake.create(spec().from(snapshot.name()).filesOnly(true)), "note"))
                .containsExactlyInAnyOrder("in the snapshot", "in the pause");
    }

    @Test
    void anOlderRecordThatCallsAVolumeUnusedDoesNotEmptyIt() throws IOException {
        fake.runtime().volumes().create(OPERATOR, "data", null);
        var mount = new VolumeMount("data", "/data", false);
        fake.runtime().close();
        byte[] older = Files.readAllBytes(home.resolve("state.db"));
        fake.restart();
        Sandbox writer = fake.create(spec().volume(mount));
        write(writer, "/data/note", "kept");
        writer.remove();

        whileClosed(() -> {
            makeItAHomeOfTheFirstRelease();
            putBack("state.db", older);
        });

        assertThat(read(fake.create(spec().volume(mount)), "/data/note")).isEqualTo("kept");
    }

    @Test
    void whatACrashLeftUnfinishedGoesByItself() throws IOException {
        Path sealed = home.resolve("snapshots")
                .resolve(fake.create(spec()).snapshot(null).id());
        List<Path> left = new ArrayList<>();

        whileClosed(() -> {
            left.add(Files.createDirectories(home.resolve("volumes/removed/folder"))
                    .getParent());
            left.add(Files.createDirectories(home.resolve("snapshots/taken")));
            Files.copy(sealed.resolve("manifest.json"), left.getLast().resolve("manifest.json"));
            for (String id : List.of("removed", "taken", sealed.getFileName().toString())) {
                left.add(Files.createFile(home.resolve("records/unfinished").resolve(id)));
            }
            for (Path folder : List.of(home, home.resolve("ledger"), home.resolve("records"))) {
                left.add(Files.createTempFile(folder, ".draft", null));
                Files.setLastModifiedTime(left.getLast(), FileTime.from(Instant.EPOCH));
            }
        });

        assertThat(left).noneMatch(Files::exists);
        assertThat(sealed).isNotEmptyDirectory();
        assertThat(fake.snapshots()).hasSize(1);
        assertThat(fake.runtime().volumes().list(OPERATOR)).isEmpty();
    }

    @Test
    void aFirstStartThatWasKilledIsFinishedByTheNext() {
        whileClosed(() -> {
            for (String name : List.of("records", "snapshots.key", "token", "ledger/secrets.key")) {
                Folders.delete(home.resolve(name));
            }
            putBack("state.db", new byte[0]);
            putBack("ledger/audit.head", new byte[0]);
        });

        work();
        assertThat(fake.runtime().ledger().audit().verify(OPERATOR).problem()).isNull();
    }
}
