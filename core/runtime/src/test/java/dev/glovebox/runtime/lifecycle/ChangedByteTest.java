package dev.glovebox.runtime.lifecycle;

import static dev.glovebox.api.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.FakeRuntime;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A snapshot's file changes, and keeps its size and time. */
class ChangedByteTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec());

    private Path folder(String snapshot) {
        return fake.runtime().home().resolve("snapshots").resolve(snapshot);
    }

    private static void change(Path file, int at) throws IOException {
        FileTime time = Files.getLastModifiedTime(file);
        byte[] bytes = Files.readAllBytes(file);
        bytes[at] ^= 1;
        Files.setLastModifiedTime(Files.write(file, bytes), time);
    }

    @Test
    void nothingStartsFromAChangedCapture() throws IOException {
        sandbox.pause();
        String snapshot = sandbox.snapshot(null).id();
        change(folder(snapshot).resolve("capture").toFile().listFiles()[0].toPath(), 5);

        for (Runnable use : List.<Runnable>of(
                sandbox::resume,
                () -> sandbox.rollback(snapshot),
                () -> sandbox.fork(1),
                () -> sandbox.snapshot(null),
                () -> sandbox.diff(snapshot, null),
                () -> fake.create(spec().from(snapshot)),
                () -> fake.create(spec().from(snapshot).filesOnly(true)))) {
            assertThat(failure(SNAPSHOT_DAMAGED, use)).contains("has changed");
        }

        assertThat(fake.host().machines()).isEmpty();
        Path home = fake.runtime().home();
        fake.restart(() -> assertThat(GloveboxRuntime.findDamage(home))
                .as("the pause and the snapshot, which share the file")
                .hasSize(2)
                .anyMatch(error -> error.contains(snapshot)));
    }

    @Test
    void aChangedLayerIsExportedAgain() throws IOException {
        write(sandbox, "note", "precious");
        String snapshot = sandbox.snapshot(null).id();
        fake.create(spec().from(snapshot).filesOnly(true));
        Path layer = folder(snapshot).resolve("changes.tar");

        change(layer, Files.readString(layer, StandardCharsets.ISO_8859_1).indexOf("precious"));

        assertThat(read(fake.create(spec().from(snapshot).filesOnly(true)), "note"))
                .isEqualTo("precious");
    }
}
