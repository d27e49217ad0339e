package dev.glovebox.mcp.own;

import static dev.glovebox.runtime.fake.Checks.eventually;
import static dev.glovebox.runtime.fake.Checks.inBackground;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.ledger.budget.Resource;
import dev.glovebox.mcp.FakeGateway;
import dev.glovebox.mcp.TestClient;
import dev.glovebox.runtime.Sandbox;
import dev.glovebox.runtime.fake.Calls;
import dev.glovebox.runtime.fake.FakeRuntime;
import dev.glovebox.runtime.fake.Hooks;
import dev.glovebox.runtime.fake.Operation;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.node.ObjectNode;

class FileToolsTest {
    @AutoClose
    private final FakeGateway home = new FakeGateway();

    private final TestClient client = home.client("alice").ofOwnTools();
    private final Sandbox sandbox = home.fake.create(client.key(), FakeRuntime.spec());

    @Test
    void aGuestAgentThatCannotSeekStillGivesTheRightPage() {
        Calls.write(sandbox, "/tmp/long", "x".repeat(200_000) + "the end");

        assertThat(client.text(read(200_000))).isEqualTo("the end");
        assertThat(client.text(read(300_000))).isEmpty();
    }

    @Test
    void aReadThatTheGuestHoldsUpCanBeCancelled() {
        Calls.write(sandbox, "/tmp/long", "text");
        long before = home.budget(client).used(Resource.HEAP);
        try (Hooks.Hold stalled = home.fake.hooks().holdNext(Operation.FILES)) {
            var call = inBackground(() -> client.request("tools/call", read(1)));
            stalled.awaitReached();
            long during = home.budget(client).used(Resource.HEAP);
            assertThat(during).isGreaterThan(before);

            client.cancel();

            call.join();
            eventually(() -> assertThat(home.budget(client).used(Resource.HEAP)).isLessThan(during));
        }
    }

    private ObjectNode read(long offset) {
        ObjectNode params = TestClient.params("sandbox_read_file", "sandbox", sandbox.id(), "path", "/tmp/long");
        params.withObjectProperty("arguments").put("offset", offset);
        return params;
    }
}
