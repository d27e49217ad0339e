package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Principal;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The home is on a small disk, which only a second JVM in a namespace of its own can see. */
@Tag("guest")
class FullDiskTest {
    @Test
    void commandsAndRemovalsAreAuditedWhileSomethingTakesEveryFreeByte() throws Exception {
        Process java = new ProcessBuilder(
                        "unshare",
                        "--map-root-user",
                        "--mount",
                        "sh",
                        "-c",
                        "mount -t tmpfs -o size=32m none /dev/shm && exec \"$@\"",
                        "sh",
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-Djava.io.tmpdir=/dev/shm",
                        "-cp",
                        System.getProperty("java.class.path"),
                        FullDiskTest.class.getName())
                .redirectErrorStream(true)
                .start();

        String said = new String(java.getInputStream().readAllBytes(), StandardCharsets.UTF_8);

        assertThat(java.waitFor()).as(said).isZero();
    }

    public static void main(String[] arguments) throws IOException {
        try (FakeRuntime fake = new FakeRuntime()) {
            Path ballast = Path.of("/dev/shm/ballast");
            Path spare = fake.runtime().home().resolve("spare");
            Sandbox sandbox = fake.create(spec());
            Principal agent = fake.agent("filler", "");
            long reserve = Files.size(spare);
            write(sandbox, "big", "file");
            fill(ballast);
            failure(ErrorCode.DISK_FULL, () -> sandbox.files(null).makeDirectory("other"));

            for (int command = 0; command < 300; command++) {
                run(sandbox, "true");
                fill(ballast);
            }
            sandbox.files(null).remove("big");
            assertThat(fake.audit(AuditFilter.ALL.withAction("command.start"))).hasSize(300);
            assertThat(fake.audit(AuditFilter.ALL.withAction("file.remove"))).hasSize(1);
            assertThat(Files.size(spare)).isLessThan(reserve);

            fill(ballast);
            fake.restart();
            fill(ballast);
            run(fake.sandbox(sandbox.id()), "true");
            Files.delete(ballast);
            run(fake.sandbox(sandbox.id()), "true");
            assertThat(spare).hasSize(reserve);

            fill(ballast);
            fake.runtime().ledger().keys().revoke(Principal.OPERATOR, "filler");
            assertThat(fake.runtime().ledger().keys().isLive(agent.id())).isFalse();
            fill(ballast);
            fake.sandbox(sandbox.id()).remove();
        }
    }

    private static void fill(Path ballast) throws IOException {
        try (OutputStream out = Files.newOutputStream(ballast, StandardOpenOption.CREATE, StandardOpenOption.APPEND)) {
            assertThatIOException()
                    .isThrownBy(() -> {
                        while (true) {
                            out.write(new byte[4096]);
                        }
                    })
                    .withMessageContaining("No space left");
        }
    }
}
