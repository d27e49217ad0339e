package dev.glovebox.client;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.NewKey;
import dev.glovebox.client.wire.McpWire;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The key that a bridge acts under. The operator's own is never used for MCP messages. */
final class McpKey implements AutoCloseable {
    private static final long RENEW_NANOS = TimeUnit.HOURS.toNanos(1);

    private final Http http;
    private final McpWire.BridgeKey wanted;

    @GuardedBy("this")
    private @Nullable NewKey key;

    @GuardedBy("this")
    private long renewed = System.nanoTime();

    McpKey(Http http, @Nullable String server, @Nullable String policy) {
        this.http = http;
        this.wanted = new McpWire.BridgeKey(policy, server);
        try {
            key = create();
        } catch (GloveboxException e) {
            boolean agent = e.code() == ErrorCode.FORBIDDEN;
            if (agent && policy != null) {
                throw new GloveboxException(
                        e.code(), "Only the operator may give a policy here. An agent's key brings its own.", e);
            } else if (!agent) {
                throw e;
            }
        }
    }

    /** The key's text, or null if the client's own key is an agent's and is used instead. */
    synchronized @Nullable String text() {
        NewKey current = key;
        if (current != null && System.nanoTime() - renewed > RENEW_NANOS) {
            renewed = System.nanoTime();
            try {
                http.post("/mcp/keys/{}/renew", current.info().id()).send();
            } catch (GloveboxException e) {
                if (e.code() != ErrorCode.NOT_FOUND) {
                    throw e;
                }
                current = create();
                key = current;
            }
        }
        return current == null ? null : current.key();
    }

    private NewKey create() {
        return http.post("/mcp/keys").json(wanted).as(NewKey.class);
    }

    @Override
    public synchronized void close() {
        NewKey last = key;
        try {
            if (last != null) {
                http.delete("/mcp/keys/{}", last.info().id()).send();
            }
        } catch (GloveboxException goneOrSoonExpired) {
            return;
        }
    }
}
