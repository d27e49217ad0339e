package dev.glovebox.isolation.gvisor;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.glovebox.isolation.jail.Engine;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/**
 * Puts a guest's processes behind gVisor's kernel in the queue for the CPU. Otherwise a few dozen busy ones starve the
 * thread that gives freed memory back to the host, and the engine reaches its limit with memory that nobody uses.
 *
 * <p>Each process runs in a stub. All stubs are copies of the kernel's first child, and inherit its priority.
 */
final class StubPriority {
    /** By then the guest agent has its own stub, which keeps the higher priority. */
    private static final Duration DELAY = Duration.ofMillis(200);

    private StubPriority() {}

    static void lowerSoon(Engine engine) {
        Thread.startVirtualThread(() -> {
            Uninterruptibles.sleepUninterruptibly(DELAY);
            engine.pids().stream().filter(StubPriority::isKernel).findFirst().ifPresent(engine::demoteFirstChild);
        });
    }

    private static boolean isKernel(long pid) {
        try {
            return Files.readString(Path.of("/proc/" + pid + "/cmdline"), StandardCharsets.ISO_8859_1)
                    .startsWith("runsc-sandbox");
        } catch (IOException gone) {
            return false;
        }
    }
}
