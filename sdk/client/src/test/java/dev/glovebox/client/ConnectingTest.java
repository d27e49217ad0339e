package dev.glovebox.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Isolation;
import dev.glovebox.client.wire.Config;
import dev.glovebox.client.wire.DaemonAddress;
import dev.glovebox.client.wire.Home;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ConnectingTest {
    @TempDir
    Path home;

    @Test
    void sendsNothingToWhoeverHoldsThePortOfADeadDaemon() throws IOException {
        Files.writeString(home.resolve("token"), "secret");
        try (var stranger = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            DaemonAddress.of((InetSocketAddress) stranger.getLocalSocketAddress())
                    .publish(home)
                    .close();
            var asked = new AtomicInteger();
            Glovebox client = Glovebox.builder()
                    .environment(Map.of())
                    .home(home)
                    .whenStopped(asked::incrementAndGet)
                    .build();

            assertThatThrownBy(() -> client.sandboxes().list()).hasMessageContaining("No daemon runs");

            assertThat(asked).hasValue(1);
            stranger.setSoTimeout(1);
            assertThatThrownBy(stranger::accept).isInstanceOf(SocketTimeoutException.class);
        }
    }

    @Test
    void neverSendsTheLocalTokenToAUrl() throws IOException {
        Files.writeString(home.resolve("token"), "secret");
        var environment = Map.of("GLOVEBOX_HOME", home.toString(), "GLOVEBOX_URL", "https://example.test");

        assertThatThrownBy(() -> Glovebox.builder().environment(environment).build())
                .hasMessageContaining("GLOVEBOX_API_KEY");
    }

    @ParameterizedTest
    @ValueSource(strings = {"example.test:8443", "ftp://example.test", "https://user@example.test", "http://a b"})
    void refusesWhatIsNoDaemonsUrl(String url) {
        assertThatThrownBy(() -> Glovebox.builder().url(url).key("k").build())
                .hasMessageContaining("is not a daemon's URL");
    }

    @Test
    void findsTheHome() {
        assertThat(Home.locate(Map.of("GLOVEBOX_HOME", "/a", "XDG_DATA_HOME", "/b")))
                .isEqualTo(Path.of("/a"));
        assertThat(Home.locate(Map.of("XDG_DATA_HOME", "/b", "HOME", "/c"))).isEqualTo(Path.of("/b/glovebox"));
        assertThat(Home.locate(Map.of("XDG_DATA_HOME", "b", "HOME", "/c")))
                .isEqualTo(Path.of("/c/.local/share/glovebox"));
    }

    @Test
    void picksTheCallersLevelsThenTheVariablesThenTheSettings() throws IOException {
        assertThat(new IsolationChoice(null, home).pick(List.of())).isEmpty();

        Config.of(List.of(Isolation.EMULATED)).save(home);

        assertThat(new IsolationChoice(null, home).pick(List.of())).containsExactly(Isolation.EMULATED);
        assertThat(new IsolationChoice("GVisor", home).pick(List.of())).containsExactly(Isolation.GVISOR);
        assertThat(new IsolationChoice("gvisor", home).pick(List.of(Isolation.MICROVM)))
                .containsExactly(Isolation.MICROVM);
        assertThatThrownBy(() -> new IsolationChoice("docker", home).pick(List.of()))
                .hasMessageContaining("GLOVEBOX_ISOLATION");
    }
}
