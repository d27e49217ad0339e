package dev.glovebox.tests.operations;

import static dev.glovebox.tests.harness.Guests.script;
import static dev.glovebox.tests.harness.Guests.sh;
import static dev.glovebox.tests.harness.Guests.shAsRoot;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.KeySpec;
import dev.glovebox.api.Principal;
import dev.glovebox.api.ProcessInfo;
import dev.glovebox.api.Role;
import dev.glovebox.api.VolumeInfo;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.tests.harness.Levels;
import dev.glovebox.tests.harness.TestDaemon;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BackupTest {
    @TempDir
    Path folder;

    @Test
    void aRestoredHomeHasItsProcessesVolumesKeysAndTrail() throws IOException {
        Path archive = folder.resolve("home.tar");
        Map<Isolation, Integer> sleepers = new EnumMap<>(Isolation.class);
        String key;
        long records;
        try (TestDaemon old = TestDaemon.builder().withoutPool().start()) {
            key = old.client()
                    .keys()
                    .create(new KeySpec("reader", Role.APPROVER, null, null))
                    .key();
            for (Isolation level : Levels.all()) {
                old.client().volumes().create(level.toString(), null);
                Sandbox sandbox = old.client()
                        .sandboxes()
                        .create(TestDaemon.spec(level)
                                .name(level.toString())
                                .volume(new VolumeMount(level.toString(), "/data", false))
                                .build());
                shAsRoot(
                        sandbox,
                        "echo file >/kept; echo volume >/data/kept; chown user /data/kept; chmod 600 /data/kept");
                sleepers.put(level, sandbox.start(script("sleep 1d")));
            }
            records = old.client().audit().verify().records();
            assertThat(old.cli("backup", archive.toString()).refusal()).contains("glovebox stop");
            old.stop();

            var backup = old.cli("backup", archive.toString());
            backup.ok();
            assertThat(backup.stderr()).isEmpty();
        }
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(archive)))
                .isEqualTo("rw-------");
        assertThat(Files.size(archive))
                .as("the holes of 8 GiB disks stay holes")
                .isLessThan(4L << 30);

        try (TestDaemon fresh = TestDaemon.builder().withoutPool().stopped()) {
            fresh.cli("restore", archive.toString()).ok();
            fresh.serve();

            sleepers.forEach((level, pid) -> {
                Sandbox sandbox = fresh.client().sandboxes().named(level.toString());
                sandbox.resume();
                assertThat(sh(sandbox, "cat /kept /data/kept").lines()).containsExactly("file", "volume");
                assertThat(sandbox.processes())
                        .filteredOn(it -> it.exit() == null)
                        .map(ProcessInfo::pid)
                        .contains(pid);
            });
            try (Glovebox reader = fresh.client(key)) {
                assertThat(reader.audit().verify().problem()).isNull();
                assertThat(reader.audit().verify().records()).isGreaterThan(records);
            }
        }
    }

    @Test
    void anotherHomeMayLinkToAnImageMeanwhile() throws Exception {
        try (TestDaemon old = TestDaemon.builder().stopped()) {
            Path image = Files.write(
                    Files.createDirectories(old.home().resolve("store")).resolve("image"),
                    "x".repeat(4 << 20).getBytes(ISO_8859_1));
            Files.writeString(old.home().resolve("state.db"), "first");
            Process backup = old.command("backup", "-").start();

            backup.getInputStream().skipNBytes(1 << 20);
            Files.createLink(old.home().resolveSibling("link"), image);
            backup.getInputStream().readAllBytes();

            assertThat(backup.waitFor()).isZero();
        }
    }

    @Test
    void aChangedArchiveRestoresNothing() throws Exception {
        try (TestDaemon old = TestDaemon.builder().stopped();
                TestDaemon fresh = TestDaemon.builder().stopped()) {
            Files.writeString(Files.createDirectory(old.home()).resolve("state.db"), "precious");
            String archive = new String(old.cli("backup", "-").stdoutBytes(), ISO_8859_1);
            Path added = Files.writeString(folder.resolve("added.tar"), archive, ISO_8859_1);
            Path lacking = Files.writeString(folder.resolve("lacking.tar"), archive, ISO_8859_1);
            tar("--append", "--file=" + added, "--directory=" + old.home(), "lock");
            tar("--delete", "--file=" + lacking, "state.db");

            for (String changed : List.of(
                    archive.replace("precious", "Xrecious"),
                    archive.replace("\"format\":2", "\"format\":1"),
                    Files.readString(added, ISO_8859_1),
                    Files.readString(lacking, ISO_8859_1))) {
                assertThat(fresh.command("restore", "-")
                                .stdin(changed.getBytes(ISO_8859_1))
                                .run()
                                .refusal())
                        .contains("checksum", "Nothing was restored");
                assertThat(fresh.home().toFile().list()).containsExactly("lock");
            }

            String compressed = folder.resolve("home.tar.gz").toString();
            old.cli("backup", compressed).ok();
            tar("--list", "--gzip", "--file=" + compressed);
            fresh.cli("restore", compressed).ok();
            assertThat(fresh.home().resolve("state.db")).hasContent("precious");
        }
    }

    @Test
    void aBackupOfTheFirstReleaseRestoresUnchecked() throws Exception {
        Files.writeString(folder.resolve("state.db"), "precious");
        Files.writeString(folder.resolve("backup.json"), """
                {"format":1,"version":"0.1.0","createdAt":"2026-12-26T07:20:00Z"}""");
        String archive = folder.resolve("home.tar.gz").toString();
        tar(
                "--create",
                "--gzip",
                "--format=posix",
                "--file=" + archive,
                "--directory=" + folder,
                "state.db",
                "backup.json");

        try (TestDaemon fresh = TestDaemon.builder().stopped()) {
            var restore = fresh.cli("restore", archive);

            restore.ok();
            assertThat(restore.stderr()).contains("could not be checked");
            assertThat(fresh.home().resolve("state.db")).hasContent("precious");
        }
    }

    @Test
    void aHomeThatHasLostAFileSaysSoAtABackupAndAStartUntilItIsRepaired() throws IOException {
        try (TestDaemon daemon = TestDaemon.builder().stopped()) {
            try (GloveboxRuntime runtime = GloveboxRuntime.open(daemon.home())) {
                runtime.volumes().create(Principal.OPERATOR, "data", null);
            }
            Files.delete(daemon.home().resolve("token"));
            Path archive = folder.resolve("home.tar");
            assertThat(daemon.cli("backup", archive.toString()).refusal()).contains("token is missing");
            assertThat(archive).isNotEmptyFile();

            Files.delete(daemon.home().resolve("state.db"));
            assertThat(daemon.cli("volume", "ls").refusal())
                    .contains("/state.db is missing", "/token is missing", "glovebox repair");

            assertThat(daemon.cli("repair").ok()).contains("state.db is missing");
            try (GloveboxRuntime runtime = GloveboxRuntime.open(daemon.home())) {
                assertThat(runtime.volumes().list(Principal.OPERATOR))
                        .extracting(VolumeInfo::name)
                        .containsExactly("data");
            }
        }
    }

    private static void tar(String... arguments) throws IOException, InterruptedException {
        var tar = new ProcessBuilder(Lists.asList("tar", arguments)).redirectOutput(ProcessBuilder.Redirect.DISCARD);
        assertThat(tar.start().waitFor()).isZero();
    }

    @Test
    void aCutArchiveRestoresNothingAndAHomeInUseIsNotOverwritten() throws IOException {
        try (TestDaemon old = TestDaemon.builder().stopped();
                TestDaemon fresh = TestDaemon.builder().stopped()) {
            Path state = Files.writeString(Files.createDirectory(old.home()).resolve("state.db"), "first");
            byte[] archive = old.cli("backup", "-").stdoutBytes();
            int lastMember = new String(archive, ISO_8859_1).indexOf("backup.json") / 512 * 512;

            assertThat(fresh.command("restore", "-")
                            .stdin(Arrays.copyOf(archive, lastMember))
                            .run()
                            .refusal())
                    .contains("cut short");
            assertThat(fresh.home().toFile().list()).containsExactly("lock");

            Files.writeString(state, "second");
            assertThat(old.command("restore", "-").stdin(archive).run().refusal())
                    .contains("not empty");
            assertThat(state).hasContent("second");
        }
    }
}
