package dev.glovebox.server.e2b.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.base.Strings;
import dev.glovebox.api.SandboxInfo;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Json;
import dev.glovebox.runtime.Sandboxes;
import java.net.URLDecoder;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lists sandboxes. */
record ListingRoutes(Sandboxes sandboxes, SandboxViews views) {
    private static final Set<String> STATES = Set.of("running", "paused");

    void declare(ControlRoutes routes) {
        routes.add("GET", "/v2/sandboxes", "List sandboxes", this::page);
        routes.add(
                "GET",
                "/sandboxes",
                "List running sandboxes",
                call -> matching(call, Set.of("running")).map(views::listed).toList());
    }

    private Object page(ControlCall call) {
        Set<String> states = call.context().queryParams("state").stream()
                .flatMap(Splitter.on(',').omitEmptyStrings()::splitToStream)
                .collect(Collectors.toSet());
        String order = Objects.requireNonNullElse(call.query("order"), "desc");
        if (!STATES.containsAll(states) || !order.matches("asc|desc")) {
            throw Errors.invalid("'state' takes running and paused, and 'order' asc or desc.");
        }
        return call
                .page(
                        matching(call, states.isEmpty() ? STATES : states),
                        info -> ControlCall.place(info.createdAt(), info.id()),
                        order.equals("asc"))
                .stream()
                .map(views::listed)
                .toList();
    }

    private Stream<SandboxInfo> matching(ControlCall call, Set<String> states) {
        String template = call.query("template");
        Instant after = time(call.query("startedAfter"));
        return sandboxes.list(call.caller(), metadata(call.query("metadata"))).stream()
                .filter(info -> states.contains(Json.name(SandboxViews.state(info)))
                        && !info.createdAt().isBefore(after))
                .filter(info ->
                        template == null || template.equals(E2bSettings.of(info).template()));
    }

    private static Instant time(@Nullable String text) {
        try {
            return text == null ? Instant.MIN : Instant.parse(text);
        } catch (DateTimeParseException e) {
            throw Errors.invalid("'startedAfter' must be a time such as 2030-01-31T12:00:00Z.");
        }
    }

    /** The parameter is a query of its own, whose keys and values were encoded once more before that. */
    private static Map<String, String> metadata(@Nullable String filter) {
        try {
            Map<String, String> pairs = new HashMap<>();
            Splitter.on('&')
                    .omitEmptyStrings()
                    .withKeyValueSeparator('=')
                    .split(Strings.nullToEmpty(filter))
                    .forEach((key, value) -> pairs.put(decode(key), decode(value)));
            return pairs;
        } catch (IllegalArgumentException e) {
            throw Errors.invalid("'metadata' must be URL-encoded pairs, such as user=abc&app=prod.");
        }
    }

    private static String decode(String text) {
        return URLDecoder.decode(URLDecoder.decode(text, UTF_8), UTF_8);
    }
}
