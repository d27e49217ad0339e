package dev.glovebox.mcp;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.NewKey;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Progress;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.Keys;
import dev.glovebox.mcp.gateway.Gateway;
import dev.glovebox.mcp.gateway.pool.BackgroundTasks;
import dev.glovebox.mcp.own.SandboxTools;
import dev.glovebox.mcp.protocol.StreamableHttp;
import dev.glovebox.policy.McpAccess;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.mcp.McpNames;
import dev.glovebox.runtime.GloveboxRuntime;
import dev.glovebox.runtime.Images;
import java.time.Clock;
import java.time.Duration;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The MCP side of one home: Glovebox's own tools, and the gateway to other servers. Close it before its runtime. */
public final class Mcp implements AutoCloseable {
    /** A bridge renews its key while in use and removes it on exit, so this limits only the key of a killed bridge. */
    private static final Duration BRIDGE_KEY_LIFETIME = Duration.ofDays(3);

    private static final Logger LOG = LoggerFactory.getLogger(Mcp.class);

    private final Keys keys;
    private final Images images;
    private final Gateway gateway;
    private final StreamableHttp transport;

    public Mcp(GloveboxRuntime runtime, Clock clock) {
        this(runtime, clock, BackgroundTasks.THREADS);
    }

    Mcp(GloveboxRuntime runtime, Clock clock, BackgroundTasks tasks) {
        this.keys = runtime.ledger().keys();
        this.images = runtime.images();
        this.gateway = new Gateway(runtime.home().resolve("mcp"), runtime, clock, tasks);
        this.transport = new StreamableHttp(new Endpoints(keys, new SandboxTools(runtime.sandboxes()), gateway));
    }

    public Gateway gateway() {
        return gateway;
    }

    public StreamableHttp transport() {
        return transport;
    }

    /** Makes the agent's key for a stdio bridge. The key has this policy, plus this server if the policy omits it. */
    public NewKey createBridgeKey(Principal caller, String policy, @Nullable String server) {
        caller.requireOperator("give an MCP connection a policy");
        Policy rights = Policy.parse(policy);
        if (server != null && !server.equals(McpNames.OWN_SERVER)) {
            if (gateway.get(caller, server).pinned() == null) {
                throw Errors.conflict("The server '%s' waits for `glovebox mcp review %s`.".formatted(server, server));
            }
            if (!rights.allowsServer(server)) {
                rights = rights.withMcp(Stream.concat(rights.mcp().stream(), Stream.of(new McpAccess(server, null)))
                        .toList());
            }
        }
        Thread.startVirtualThread(() -> prepareBaseImage(caller));
        return keys.createTemporary(caller, "mcp-serve", rights.text(), BRIDGE_KEY_LIFETIME);
    }

    /** An agent may not build an image, and on a new host this may be the operator's first command. */
    private void prepareBaseImage(Principal operator) {
        try {
            images.resolve(operator, "base", Progress.NONE);
        } catch (GloveboxException e) {
            LOG.warn("The image base could not be built: {}", e.getMessage());
        }
    }

    public void renewBridgeKey(Principal caller, String id) {
        keys.renew(caller, id, BRIDGE_KEY_LIFETIME);
    }

    @Override
    public void close() {
        transport.close();
        gateway.close();
    }
}
