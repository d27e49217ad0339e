package dev.glovebox.client;

import dev.glovebox.api.CodeContext;
import dev.glovebox.api.CodeEvent;
import dev.glovebox.api.CodeRun;
import dev.glovebox.api.CodeSpec;
import dev.glovebox.api.CodeValue;
import dev.glovebox.api.Interpreter;
import dev.glovebox.api.Language;
import dev.glovebox.client.wire.Wire;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A sandbox's interpreter, through the daemon. */
record RemoteInterpreter(Http http, String sandbox) implements Interpreter {
    @Override
    public CodeRun start(CodeSpec spec) {
        return new Cell(http.post("/sandboxes/{}/cells", sandbox).json(spec).events());
    }

    @Override
    public CodeContext createContext(Language language, @Nullable String workdir) {
        return http.post("/sandboxes/{}/contexts", sandbox)
                .json(new Wire.NewContext(language, workdir))
                .as(CodeContext.class);
    }

    @Override
    public List<CodeContext> contexts() {
        return http.get("/sandboxes/{}/contexts", sandbox).asList(CodeContext.class);
    }

    @Override
    public void interrupt(String context) {
        http.post("/sandboxes/{}/contexts/{}/interrupt", sandbox, context).send();
    }

    @Override
    public void restart(String context) {
        http.post("/sandboxes/{}/contexts/{}/restart", sandbox, context).send();
    }

    @Override
    public void remove(String context) {
        http.delete("/sandboxes/{}/contexts/{}", sandbox, context).send();
    }

    private static final class Cell implements CodeRun {
        private final Events events;
        private @Nullable CodeEvent ended;

        Cell(Events events) {
            this.events = events;
        }

        @Override
        public CodeEvent next() {
            while (ended == null) {
                switch (events.expect()) {
                    case "started" -> {
                        return new CodeEvent.Started(events.value(Integer.class));
                    }
                    case "stdout" -> {
                        return new CodeEvent.Stdout(events.value(String.class));
                    }
                    case "stderr" -> {
                        return new CodeEvent.Stderr(events.value(String.class));
                    }
                    case "value" -> {
                        return new CodeEvent.Value(events.value(CodeValue.class));
                    }
                    case "ended" -> {
                        ended = events.value(CodeEvent.Ended.class);
                        events.next(); // Reaching the end frees the connection for the next call.
                    }
                    default -> {}
                }
            }
            return ended;
        }

        @Override
        public void close() {
            events.close();
        }
    }
}
