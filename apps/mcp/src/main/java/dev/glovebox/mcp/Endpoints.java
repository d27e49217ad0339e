package dev.glovebox.mcp;

import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.Keys;
import dev.glovebox.mcp.gateway.Gateway;
import dev.glovebox.mcp.own.SandboxTools;
import dev.glovebox.mcp.protocol.Directory;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.mcp.protocol.Service;
import dev.glovebox.policy.Policy;
import dev.glovebox.policy.mcp.McpNames;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Applies a key's {@code mcp} list: which servers and tools exist for it. */
record Endpoints(Keys keys, SandboxTools own, Gateway gateway) implements Directory {
    @Override
    public Service find(Principal caller, @Nullable String server) {
        if ((caller.role() != Role.AGENT && caller.role() != Role.OPERATOR) || !keys.isLive(caller.id())) {
            throw Errors.forbidden("This key may not call tools. Use an agent's key.");
        }
        if (server == null) {
            Map<String, Service> servers = new LinkedHashMap<>();
            gateway.names()
                    .forEach(name -> behindGateway(caller, name).ifPresent(service -> servers.put(name, service)));
            return new CombinedService(find(caller, McpNames.OWN_SERVER), servers);
        }
        if (server.equals(McpNames.OWN_SERVER)) {
            return own.serving(caller, tool -> allows(caller, server, tool));
        }
        return behindGateway(caller, server)
                .orElseThrow(() -> Errors.notFound(
                        "This key has no MCP server '%s'. It must be added, accepted, and in the `mcp` list of the key's policy."
                                .formatted(Messages.brief(server))));
    }

    private Optional<Service> behindGateway(Principal caller, String server) {
        Optional<Policy> policy = keys.ceiling(caller.id());
        return policy.map(rights -> rights.allowsServer(server)).orElse(true)
                ? gateway.serving(
                        caller,
                        server,
                        tool -> allows(caller, server, tool),
                        policy.orElse(Policy.NONE).approvals())
                : Optional.empty();
    }

    private boolean allows(Principal caller, String server, String tool) {
        return keys.ceiling(caller.id())
                .map(policy -> policy.allowsTool(server, tool))
                .orElse(true);
    }

    @Override
    public CompletableFuture<Void> nextChange() {
        return gateway.nextChange();
    }

    @Override
    public void sessionEnded(String session) {
        gateway.sessionEnded(session);
    }
}
