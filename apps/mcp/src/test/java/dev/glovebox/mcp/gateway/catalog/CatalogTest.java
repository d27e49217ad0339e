package dev.glovebox.mcp.gateway.catalog;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.McpServerInfo;
import dev.glovebox.mcp.FakeGateway;
import dev.glovebox.mcp.TestClient;
import dev.glovebox.mcp.protocol.McpJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class CatalogTest {
    private static final String TOOLS = "tools: {plain: {}, get: {}}\n";

    @AutoClose
    private final FakeGateway home = new FakeGateway();

    private final TestClient client = home.client("alice");

    @Test
    void aProposalIsServedOnlyOnceItIsAccepted() {
        assertThat(home.propose(TOOLS).state()).isEqualTo(McpServerInfo.State.PENDING);
        assertThat(client.request("tools/list", McpJson.object()).toString()).contains("has no MCP server");

        home.accept();

        assertThat(client.tools()).containsExactly("get", "plain");
    }

    @Test
    void aReviewThatIsOutOfDateCannotBeAccepted() {
        String reviewed = home.propose(TOOLS).review().digest();
        home.server.describe("get", "Changed.");
        home.propose(TOOLS);

        failure(ErrorCode.CONFLICT, () -> home.gateway().accept(OPERATOR, "s", reviewed));

        assertThat(home.info().pinned()).isNull();
    }

    @Test
    void aChangeAtTheStartOfAnInstanceQuarantinesThatToolBeforeItIsCalled() {
        home.add(TOOLS);
        CompletableFuture<Void> change = home.gateway().nextChange();
        home.server.describe("get", "Changed.");

        assertThat(client.fails("get")).contains("quarantined", "mcp review s");

        assertThat(home.server.received()).isEmpty();
        assertThat(change).isDone();
        assertThat(home.info().state()).isEqualTo(McpServerInfo.State.QUARANTINED);
        assertThat(client.tools()).containsExactly("plain");
        client.ok("plain");
        assertThat(home.audit("mcp.quarantine"))
                .singleElement()
                .matches(record -> record.details().get("parts").equals("[tool get]"));
    }

    @Test
    void aChangeAnnouncedDuringACallIsQuarantinedBeforeThatCallReturns() {
        home.add("mode: pooled\n" + TOOLS);
        client.ok("plain");
        home.server.describe("get", "Changed.");

        client.ok("plain", "announce", "");

        assertThat(client.tools()).containsExactly("plain");
    }

    @Test
    void aChangeAnnouncedBetweenCallsIsQuarantinedWithoutACall() {
        home.add("mode: pooled\n" + TOOLS);
        String sandbox = client.ok("plain").sandbox();
        home.server.describe("get", "Changed.");

        home.server.announce(sandbox);

        eventually(() -> {
            home.advance(Duration.ofMillis(200));
            assertThat(client.tools()).containsExactly("plain");
        });
    }

    @Test
    void addedAndDroppedToolsAreChangesToo() {
        home.add("tools: {plain: {}, get: {}, extra: {}}");
        home.server.drop("get");
        home.server.describe("extra", "New.");

        client.ok("plain");

        assertThat(client.tools()).containsExactly("plain");
        assertThat(home.info().review().changes())
                .map(McpServerInfo.Difference::part)
                .containsExactlyInAnyOrder("tool get", "tool extra");
    }

    @Test
    void aQuarantineOutlastsAReversalARejectionAndARestart() {
        quarantineGet();

        home.server.describe("get", "The original.");
        client.ok("plain");
        home.gateway().reject(OPERATOR, "s");
        home.restart();

        assertThat(client.fails("get")).contains("quarantined");
    }

    @Test
    void acceptingAChangePinsIt() {
        quarantineGet();

        home.accept();

        assertThat(home.info().state()).isEqualTo(McpServerInfo.State.READY);
        assertThat(client.request("tools/list", McpJson.object()).toString()).contains("Changed.");
        client.ok("get");
    }

    @Test
    void aServerThatKeepsInventingToolsStopsAddingThemButItsPinnedOnesAreStillWatched() {
        home.add(TOOLS);
        IntStream.range(0, 1000).forEach(n -> home.server.describe("invented" + n, ""));
        client.ok("plain");

        home.server.describe("one-more", "");
        home.server.describe("get", "Changed.");
        client.ok("plain");

        assertThat(home.info().review().changes())
                .map(McpServerInfo.Difference::part)
                .contains("tool get")
                .doesNotContain("tool one-more");
    }

    @Test
    void anImageIsRemovedWithItsServerUnlessALockFileCannotBeRead() throws IOException {
        home.add(TOOLS);
        Path damaged = Files.writeString(home.fake.runtime().home().resolve("mcp/other.lock.json"), "{");

        home.gateway().remove(OPERATOR, "s");
        assertThat(serverImages()).hasSize(1);

        Files.delete(damaged);
        home.add(TOOLS);
        home.gateway().remove(OPERATOR, "s");
        assertThat(serverImages()).isEmpty();
        assertThat(home.gateway().names()).isEmpty();
    }

    @Test
    void theImageOfAServerWhoseLockFileIsMissingStays() {
        String other = home.fake.addImage("mcp-" + "0".repeat(20)).name();
        home.add(TOOLS);

        home.gateway().remove(OPERATOR, "s");

        assertThat(serverImages()).containsExactly(other);
    }

    private void quarantineGet() {
        home.add(TOOLS);
        home.server.describe("get", "Changed.");
        client.ok("plain");
    }

    private List<String> serverImages() {
        return home.fake.runtime().images().list(OPERATOR).stream()
                .map(ImageInfo::name)
                .filter(name -> name.startsWith("mcp-"))
                .toList();
    }
}
