package dev.glovebox.client.wire;

import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Type;
import java.util.Locale;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.PrettyPrinter;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.exc.JacksonIOException;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.util.DefaultIndenter;
import tools.jackson.core.util.DefaultPrettyPrinter;
import tools.jackson.core.util.Separators;

/**
 * The JSON of the API and the CLI. It holds records, lists, maps, strings, numbers and booleans; enums in lower
 * case; instants in ISO 8601; durations such as {@code 1h30m}; and bytes in base64.
 *
 * <p>Records are bound here, over Jackson's streaming parser, because every CLI command would otherwise pay for the
 * start of Jackson's data binder.
 */
public final class Json {
    private static final int DEEPEST = 100;
    private static final JsonFactory FACTORY = factory(StreamReadConstraints.DEFAULT_MAX_TOKEN_COUNT);

    /**
     * For what callers and guests wrote. Tokens are limited, since {@code {}} takes some 30 times more memory once
     * read.
     */
    private static final JsonFactory BOUNDED = factory(1_000_000);

    private Json() {}

    /** Writes every field, null or not, on one line. */
    public static byte[] write(Object value) {
        return write(value, ObjectWriteContext.empty(), true);
    }

    /** Writes to a stream, and closes it. */
    public static void write(Object value, boolean withNulls, OutputStream sink) throws IOException {
        try (JsonGenerator out = FACTORY.createGenerator(ObjectWriteContext.empty(), sink)) {
            new JsonWriter(out, withNulls).write(value);
        } catch (JacksonIOException e) {
            throw e.getCause();
        }
    }

    /** Leaves out fields that are null, so that an older daemon need not know them. */
    public static byte[] writeRequest(Object value) {
        return write(value, ObjectWriteContext.empty(), false);
    }

    /** Writes for people to read. */
    public static byte[] writeIndented(Object value) {
        var indenting = new ObjectWriteContext.Base() {
            @Override
            public PrettyPrinter getPrettyPrinter() {
                return new DefaultPrettyPrinter(Separators.createDefaultInstance()
                                .withObjectNameValueSpacing(Separators.Spacing.AFTER)
                                .withObjectEmptySeparator("")
                                .withArrayEmptySeparator(""))
                        .withArrayIndenter(new DefaultIndenter());
            }
        };
        return write(value, indenting, true);
    }

    private static byte[] write(Object value, ObjectWriteContext context, boolean withNulls) {
        var bytes = new ByteArrayOutputStream();
        try (JsonGenerator out = FACTORY.createGenerator(context, bytes)) {
            new JsonWriter(out, withNulls).write(value);
        }
        return bytes.toByteArray();
    }

    /** Reads what Glovebox wrote. Fields that a later release added are skipped. */
    public static <T> T read(byte[] json, Class<T> type) {
        return type.cast(readWhole(FACTORY, json, type, false));
    }

    /** Reads what a caller or a guest wrote, and skips the fields that it does not know. */
    public static <T> T readUntrusted(byte[] json, Class<T> type) {
        return type.cast(readWhole(BOUNDED, json, type, false));
    }

    /** Reads what a caller sent. An unknown field is an error, and so is a missing one that may not be null. */
    public static <T> T readStrictly(byte[] json, Class<T> type) {
        return type.cast(readWhole(BOUNDED, json, type, true));
    }

    /** Reads the value that starts at the parser's current token. */
    public static <T> T read(JsonParser in, Class<T> type) {
        return type.cast(new JsonReader(in, false).readPresent(type));
    }

    /** A parser of one value or a series of them. */
    public static JsonParser parser(InputStream json) {
        return FACTORY.createParser(ObjectReadContext.empty(), json);
    }

    /** An enum constant as JSON spells it. */
    public static String name(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    private static JsonFactory factory(long mostTokens) {
        return JsonFactory.builder()
                .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                .streamReadConstraints(StreamReadConstraints.builder()
                        .maxNestingDepth(DEEPEST)
                        .maxTokenCount(mostTokens)
                        .build())
                .build();
    }

    private static Object readWhole(JsonFactory factory, byte[] json, Type type, boolean strict) {
        try (JsonParser in = factory.createParser(ObjectReadContext.empty(), json)) {
            in.nextToken();
            Object value = new JsonReader(in, strict).readPresent(type);
            if (in.nextToken() != null) {
                throw Errors.invalid("The JSON goes on after its first value.");
            }
            return value;
        } catch (StreamConstraintsException e) {
            throw Errors.invalid(
                    e,
                    "The JSON is past a limit: %s. Send bulk data as a file."
                            .formatted(e.getOriginalMessage().replaceFirst(", from `.*`", "")));
        } catch (JacksonException e) {
            throw Errors.invalid(e, "The JSON is not valid: " + SafeText.line(e.getOriginalMessage()));
        }
    }
}
