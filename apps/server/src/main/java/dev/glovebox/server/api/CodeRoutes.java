package dev.glovebox.server.api;

import dev.glovebox.api.CodeContext;
import dev.glovebox.api.CodeEvent;
import dev.glovebox.api.CodeRun;
import dev.glovebox.api.CodeSpec;
import dev.glovebox.api.CodeValue;
import dev.glovebox.api.Interpreter;
import dev.glovebox.client.wire.Wire;
import dev.glovebox.runtime.Sandboxes;
import dev.glovebox.server.http.Access;
import dev.glovebox.server.http.EventStream;
import dev.glovebox.server.http.RouteCall;
import dev.glovebox.server.http.Routes;
import java.io.IOException;
import java.util.Map;

/** The code interpreter: cells, and the contexts that they run in. */
record CodeRoutes(Sandboxes sandboxes) {
    private static final String CONTEXTS = "/sandboxes/{id}/contexts";
    private static final Map<String, Class<?>> EVENTS = Map.of(
            "started", Integer.class,
            "stdout", String.class,
            "stderr", String.class,
            "value", CodeValue.class,
            "ended", CodeEvent.Ended.class);

    void declare(Routes routes) {
        routes.post("/sandboxes/{id}/cells", Access.AGENT, "Run a cell of code. Hanging up interrupts it")
                .body(CodeSpec.class)
                .streams(EVENTS, this::run);
        routes.post(CONTEXTS, Access.AGENT, "Make a context for cells")
                .body(Wire.NewContext.class)
                .returns(CodeContext.class, call -> {
                    Wire.NewContext wanted = call.body(Wire.NewContext.class);
                    return of(call).createContext(wanted.language(), wanted.workdir());
                });
        routes.get(CONTEXTS, Access.AGENT, "List the contexts")
                .returnsList(CodeContext.class, call -> of(call).contexts());
        routes.post(CONTEXTS + "/{context}/interrupt", Access.AGENT, "Interrupt the cell that a context runs")
                .returnsNothing(call -> of(call).interrupt(call.path("context")));
        routes.post(CONTEXTS + "/{context}/restart", Access.AGENT, "Forget a context's variables")
                .returnsNothing(call -> of(call).restart(call.path("context")));
        routes.delete(CONTEXTS + "/{context}", Access.AGENT, "Remove a context")
                .returnsNothing(call -> of(call).remove(call.path("context")));
    }

    private Interpreter of(RouteCall call) {
        return call.sandbox(sandboxes).interpreter();
    }

    private void run(RouteCall call, EventStream events) throws IOException {
        try (CodeRun run = of(call).start(call.body(CodeSpec.class))) {
            events.whenGone(run::close);
            events.begin();
            while (true) {
                switch (run.next()) {
                    case CodeEvent.Started(int count) -> events.send("started", count);
                    case CodeEvent.Stdout(String text) -> events.send("stdout", text);
                    case CodeEvent.Stderr(String text) -> events.send("stderr", text);
                    case CodeEvent.Value(CodeValue value) -> events.send("value", value);
                    case CodeEvent.Ended ended -> {
                        events.send("ended", ended);
                        return;
                    }
                }
            }
        }
    }
}
