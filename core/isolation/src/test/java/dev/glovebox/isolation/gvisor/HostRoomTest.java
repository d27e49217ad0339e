package dev.glovebox.isolation.gvisor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Sizes;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class HostRoomTest {
    private final HostRoom room = new HostRoom(() -> 300 * Sizes.MIB);
    private final List<String> done = new CopyOnWriteArrayList<>();

    @Test
    void workThatDoesNotFitNeverBegins(@TempDir Path folder) {
        assertThatThrownBy(() -> room.withMemory(301 * Sizes.MIB, "Saving", () -> done.add("large")))
                .hasMessageContaining("Saving takes about 301MiB more memory, and the host has 300MiB free");
        room.withMemory(300 * Sizes.MIB, "Saving", () -> done.add("small"));
        assertThat(done).containsExactly("small");

        assertThatThrownBy(() -> HostRoom.requireDisk(folder, Long.MAX_VALUE)).hasMessageContaining("runs on");
        HostRoom.requireDisk(folder, 1);
    }

    @Test
    void workThatFitsOnlyAloneWaitsItsTurnAlsoBehindAFailure() throws InterruptedException {
        var second = new Thread(() -> room.withMemory(200 * Sizes.MIB, "Saving", () -> done.add("second")));

        assertThatThrownBy(() -> room.withMemory(200 * Sizes.MIB, "Saving", () -> {
                    second.start();
                    while (second.isAlive() && second.getState() != Thread.State.WAITING) {
                        Thread.onSpinWait();
                    }
                    done.add("first");
                    throw new IllegalStateException("failed");
                }))
                .hasMessage("failed");
        second.join();

        assertThat(done).containsExactly("first", "second");
    }
}
