package dev.glovebox.tests.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import dev.glovebox.ledger.budget.BudgetLimits;
import dev.glovebox.ledger.budget.Budgets;
import dev.glovebox.mcp.protocol.Directory;
import dev.glovebox.mcp.protocol.HttpCall;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.Messages;
import dev.glovebox.mcp.protocol.Service;
import dev.glovebox.mcp.protocol.StreamableHttp;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Clock;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import tools.jackson.databind.node.ObjectNode;

/** One message to the MCP transport, in front of a server whose every tool succeeds. */
final class JsonRpc implements HttpCall, Directory, Service {
    private static final Map<String, String> MODERN =
            Map.of("MCP-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "t");

    private static final Budgets BUDGETS = new Budgets(BudgetLimits.standard(Path.of(".")));

    private final byte[] message;
    private final boolean modern;
    private final ByteArrayOutputStream answer = new ByteArrayOutputStream();
    private int status;

    private JsonRpc(byte[] message) {
        this.message = message;
        modern = new String(message, UTF_8).contains("_meta");
    }

    static void post(byte[] message) throws IOException {
        var call = new JsonRpc(message);
        try (var transport = new StreamableHttp(call, BUDGETS, Clock.systemUTC())) {
            transport.handle(Principal.OPERATOR, null, call);
        }
        String answer = call.answer.toString(UTF_8);
        if (call.status >= 500 || answer.contains("\"code\":-32603")) {
            throw new AssertionError("An internal error: " + answer);
        } else if (call.status != 200) {
            throw new GloveboxException(ErrorCode.INVALID_ARGUMENT, answer);
        }
    }

    @Override
    public String method() {
        return "POST";
    }

    @Override
    public String header(String name) {
        return modern ? MODERN.get(name) : null;
    }

    @Override
    public InputStream body() {
        return new ByteArrayInputStream(message);
    }

    @Override
    public OutputStream respond(int code, Map<String, String> headers) {
        status = code;
        return answer;
    }

    @Override
    public Service find(Principal caller, String server) {
        return this;
    }

    @Override
    public CompletableFuture<Void> nextChange() {
        return new CompletableFuture<>();
    }

    @Override
    public String instructions() {
        return null;
    }

    @Override
    public List<ObjectNode> tools() {
        return List.of();
    }

    @Override
    public ObjectNode serve(String method, ObjectNode params, McpCall call) {
        return Messages.toolText(Messages.arguments(params).toString());
    }
}
