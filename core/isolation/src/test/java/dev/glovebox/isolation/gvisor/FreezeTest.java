package dev.glovebox.isolation.gvisor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Isolation;
import dev.glovebox.isolation.TestMachines;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Tag("guest")
@Timeout(120)
class FreezeTest {
    @Test
    void aCopyRunsNothingUntilItHasItsOwnName(@TempDir Path folder) throws IOException {
        try (var machines = TestMachines.of(Isolation.GVISOR, folder)) {
            TestMachines.Running source = machines.start();
            source.sh("(until [ -e /go ]; do sleep 0.01; done; uname -n >/name) >/dev/null 2>&1 &");

            source.guest().beforeCapture();
            source.guest().files("0", "/").write("/go", InputStream.nullInputStream());
            TestMachines.Running copy = machines.restore(machines.capture(source));

            String name = "until [ -s /name ]; do sleep 0.01; done; cat /name";
            assertThat(copy.sh(name)).isEqualTo(copy.spec().id());
            assertThat(source.sh(name)).isEqualTo(source.spec().id());
        }
    }
}
