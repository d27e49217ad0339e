package dev.glovebox.isolation.jail;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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

    private static String cores(HostProcess process) throws IOException {
        return Files.readString(Path.of("/proc/" + process.pid() + "/status"))
                .replaceFirst("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1");
    }
}
