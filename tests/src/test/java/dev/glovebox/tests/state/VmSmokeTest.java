package dev.glovebox.tests.state;

import static dev.glovebox.tests.harness.Guests.sh;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.glovebox.api.Change;
import dev.glovebox.api.Isolation;
import dev.glovebox.client.Sandbox;
import dev.glovebox.tests.harness.TestDaemon;
import dev.glovebox.tests.network.Site;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** One pass through a virtual machine's life. It also runs where the rest of the suite is narrowed to gVisor. */
class VmSmokeTest {
    @ParameterizedTest(name = "{0}")
    @MethodSource("dev.glovebox.tests.harness.Levels#virtualMachines")
    void runsFetchesPausesForksAndShowsItsChanges(Isolation level) {
        try (var site = new Site();
                TestDaemon daemon = TestDaemon.builder().withoutPool().start()) {
            String policy = "egress: [{host: allowed.test, upstream: '%s'}]".formatted(site.url());
            Sandbox sandbox = daemon.client()
                    .sandboxes()
                    .create(TestDaemon.spec(level).policy(policy).build());
            assertThat(sandbox.info().isolation()).isEqualTo(level);

            String status = "curl -s -o /dev/null -w '%{http_code}' ";
            assertThat(sh(sandbox, status + "https://allowed.test/page")).isEqualTo("200");
            assertThat(sh(sandbox, status + "https://unlisted.test/")).isEqualTo("403");
            assertThat(site.lines()).containsExactly("GET /page");

            Counter.start(sandbox);
            assertThat(Counter.next(sandbox)).isEqualTo(1);
            sandbox.pause();
            sandbox.resume();
            assertThat(Counter.next(sandbox)).isEqualTo(2);

            Sandbox fork = sandbox.fork(1).getFirst();
            assertThat(Counter.next(fork)).isEqualTo(3);
            sh(fork, "echo only here >/tmp/note");
            assertThat(sh(sandbox, "ls /tmp")).contains("ask").doesNotContain("note");
            assertThat(fork.diff(null, null))
                    .extracting(Change::kind, Change::path)
                    .contains(tuple(Change.Kind.ADDED, "/tmp/note"));
        }
    }
}
