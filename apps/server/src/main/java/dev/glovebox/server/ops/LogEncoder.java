package dev.glovebox.server.ops;

import static java.nio.charset.StandardCharsets.UTF_8;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.encoder.EncoderBase;
import dev.glovebox.api.SafeText;
import dev.glovebox.client.wire.Json;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/** Writes an event as text or as JSON. A message may quote a guest, so it can neither add a line nor steer a terminal. */
final class LogEncoder extends EncoderBase<ILoggingEvent> {
    private final boolean json;

    LogEncoder(boolean json) {
        this.json = json;
    }

    @Override
    public byte[] encode(ILoggingEvent event) {
        String time = event.getInstant().truncatedTo(ChronoUnit.MILLIS).toString();
        String level = event.getLevel().toString();
        String message = SafeText.block(String.valueOf(event.getFormattedMessage()));
        String trace = SafeText.block(ThrowableProxyUtil.asString(event.getThrowableProxy()));
        Map<String, Object> fields = new LinkedHashMap<>();
        if (event.getKeyValuePairs() != null) {
            event.getKeyValuePairs()
                    .forEach(pair -> fields.put(
                            pair.key,
                            pair.value instanceof Integer || pair.value instanceof Long
                                    ? pair.value
                                    : SafeText.line(String.valueOf(pair.value))));
        }
        if (!json) {
            String logger =
                    event.getLoggerName().substring(event.getLoggerName().lastIndexOf('.') + 1);
            var line = new StringBuilder("%s %-5s %s: %s".formatted(time, level, logger, message.replace('\n', '\t')));
            fields.forEach(
                    (name, value) -> line.append(' ').append(name).append('=').append(value));
            return (line + "\n" + trace.indent(2)).getBytes(UTF_8);
        }
        Map<String, Object> object = new LinkedHashMap<>();
        object.put("time", time);
        object.put("level", level.toLowerCase(Locale.ROOT));
        object.put("logger", event.getLoggerName());
        object.put("message", message);
        fields.forEach(object::putIfAbsent);
        if (!trace.isEmpty()) {
            object.put("error", trace);
        }
        return (new String(Json.write(object), UTF_8) + "\n").getBytes(UTF_8);
    }

    @Override
    public byte[] headerBytes() {
        return new byte[0];
    }

    @Override
    public byte[] footerBytes() {
        return new byte[0];
    }
}
