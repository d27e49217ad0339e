package dev.glovebox.isolation.jail;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

class AffinityTest {
    @Test
    void aProcessIsKeptOnItsShareAndLetGoAgain() throws IOException {
        Process sleeper = new ProcessBuilder("sleep", "60").start();
        try {
            HostProcess process =
                    HostProcess.status(sleeper.pid()).orElseThrow().process();
            String all = cores(process);

            Affinity.ofDaemon().share(1).applyTo(process);
            assertThat(cores(process)).containsOnlyDigits();

            Affinity.ofDaemon().applyTo(process);
            assertThat(cores(process)).isEqualTo(all);
        } finally {
            sleeper.destroyForcibly();
        }
    }

    @Test
    void anAdoptedEngineThatWasLeftPinnedGetsAllCoresBack() throws IOException {
        Process sleeper = new ProcessBuilder("sleep", "60").start();
        try (var log = new EngineLog(Libc.open(Path.of("/dev/null"), Libc.O_RDONLY))) {
            HostProcess process =
                    HostProcess.status(sleeper.pid()).orElseThrow().process();
            String all = cores(process);
            Affinity.ofDaemon().share(1).applyTo(process);

            JailRecord withoutCgroup = JailRecord.of(null, new JailLimits(1, 1L << 30, 100), Map.of());
            Watchdog.unpin(new JailedTree(process, withoutCgroup, log));

            assertThat(cores(process)).isEqualTo(all);
        } finally {
            sleeper.destroyForcibly();
        }
    }

    private static String cores(HostProcess process) throws IOException {
        return Files.readString(Path.of("/proc/" + process.pid() + "/status"))
                .replaceFirst("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1");
    }
}
