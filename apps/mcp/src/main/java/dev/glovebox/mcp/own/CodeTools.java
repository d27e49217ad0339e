package dev.glovebox.mcp.own;

import dev.glovebox.api.CodeError;
import dev.glovebox.api.CodeResult;
import dev.glovebox.api.CodeRun;
import dev.glovebox.api.CodeSpec;
import dev.glovebox.api.CodeValue;
import dev.glovebox.api.Interpreter;
import dev.glovebox.api.Language;
import dev.glovebox.api.Principal;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.mcp.protocol.Futures;
import dev.glovebox.mcp.protocol.McpCall;
import dev.glovebox.mcp.protocol.Messages;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.TimeoutException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The tool that runs cells of code. */
record CodeTools(Outputs outputs) {
    /** With the time that an interrupt may take, this is under the minute after which many clients give up. */
    private static final int DEFAULT_SECONDS = 45;

    private static final int MAX_IMAGES = 8;

    /** In base64 characters. Models' APIs refuse larger images. */
    private static final int MAX_IMAGE = 5_000_000;

    ObjectNode run(Principal caller, Interpreter interpreter, JsonNode args, McpCall call) {
        String language = args.path("language").asString("python");
        Duration timeout = Duration.ofSeconds(args.path("timeout_seconds").asInt(DEFAULT_SECONDS));
        if (args.path("restart").asBoolean(false)) {
            interpreter.restart(language);
        }
        CodeSpec spec = CodeSpec.of(
                        Language.valueOf(language.toUpperCase(Locale.ROOT)),
                        args.path("code").asString())
                .withTimeout(timeout);
        try (CodeRun run = interpreter.start(spec)) {
            return show(caller, call.await(Futures.start(run::result), timeout.plusMinutes(2)), call.charge());
        } catch (TimeoutException e) {
            return Messages.toolError("The sandbox did not answer in time. Try again with restart set.");
        }
    }

    private ObjectNode show(Principal caller, CodeResult result, Charge charge) {
        List<String> images = result.values().stream()
                .map(CodeValue::formats)
                .map(formats -> formats.get("image/png"))
                .filter(Objects::nonNull)
                .toList();
        List<String> shown = images.stream()
                .filter(image -> image.length() <= MAX_IMAGE)
                .limit(MAX_IMAGES)
                .toList();
        // The run has paid for the images so far, and they outlast it in the answer.
        charge.force(shown.stream().mapToLong(String::length).sum());
        String text = outputs.show(caller, OutputBuffer.of(result.transcript(), charge));
        if (shown.size() < images.size()) {
            text += "\n[%d of %d images are left out. Show fewer or smaller ones.]"
                    .formatted(images.size() - shown.size(), images.size());
        }
        CodeError error = result.error();
        if (error != null && error.name().equals(CodeError.TIMED_OUT)) {
            text += "\nRaise timeout_seconds if it needs longer.";
        }
        ObjectNode answer = error == null ? Messages.toolText(text) : Messages.toolError(text);
        shown.forEach(image -> answer.withArrayProperty("content").add(Messages.image("image/png", image)));
        return answer;
    }
}
