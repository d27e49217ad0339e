package dev.glovebox.mcp.protocol;

import com.google.common.hash.Funnels;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.common.io.CountingOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import org.erdtman.jcs.JsonCanonicalizer;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.StreamWriteFeature;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.cfg.JsonNodeFeature;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Reads and writes messages as plain trees, so that fields unknown to us pass through and are hashed. */
public final class McpJson {
    /** The size of one message, in bytes. */
    public static final int MAX_MESSAGE = 16 << 20;

    /** What a character and a node take of the heap, counted as {@link JsonCost} counts a text. */
    static final int PER_CHARACTER = 3;

    private static final int PER_NODE = 48;

    private static final int MAX_DEPTH = 100;
    private static final int MAX_TOKENS = 2_000_000;

    private static final JsonMapper MAPPER = JsonMapper.builder(JsonFactory.builder()
                    .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                    .disable(StreamWriteFeature.AUTO_CLOSE_TARGET, StreamWriteFeature.FLUSH_PASSED_TO_STREAM)
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxNestingDepth(MAX_DEPTH)
                            .maxTokenCount(MAX_TOKENS)
                            .build())
                    .build())
            .build();

    private McpJson() {}

    public static ObjectNode object() {
        return MAPPER.createObjectNode();
    }

    /** Reads one JSON object. A repeated key is refused, since two readers could take different values from it. */
    public static ObjectNode parse(byte[] text) {
        JsonNode tree;
        try {
            tree = MAPPER.readTree(text);
        } catch (StreamConstraintsException e) {
            throw new RpcException(
                    RpcException.PARSE_ERROR,
                    "The JSON is past a limit: %s. Send the data in parts."
                            .formatted(e.getOriginalMessage().replaceFirst(", from `.*`", "")));
        } catch (JacksonException e) {
            throw new RpcException(RpcException.PARSE_ERROR, "Not acceptable JSON: " + e.getOriginalMessage());
        }
        if (tree instanceof ObjectNode object) {
            return object;
        }
        throw new RpcException(
                RpcException.INVALID_REQUEST, "A message must be one JSON object. Batches are not taken.");
    }

    public static byte[] bytes(JsonNode tree) {
        return MAPPER.writeValueAsBytes(tree);
    }

    /** Writes with no copy in between, so a client that is slow to read costs no more than the tree. */
    static void write(JsonNode tree, OutputStream out) throws IOException {
        try {
            MAPPER.writeValue(out, tree);
        } catch (JacksonException e) {
            throw new IOException(e);
        }
    }

    /** The length of the tree's text, in bytes. */
    public static long size(JsonNode tree) {
        var counter = new CountingOutputStream(OutputStream.nullOutputStream());
        MAPPER.writeValue(counter, tree);
        return counter.getCount();
    }

    /** What to charge for a tree that did not come as text, in bytes of heap. */
    public static long weight(JsonNode tree) {
        long weight = PER_NODE
                + (tree.isString() ? (long) PER_CHARACTER * tree.asString().length() : 0);
        for (String name : tree.propertyNames()) {
            weight += PER_NODE + (long) PER_CHARACTER * name.length();
        }
        for (JsonNode child : tree) {
            weight += weight(child);
        }
        return weight;
    }

    /** A copy of an object that shares its children. Anything else gives an empty object. */
    public static ObjectNode shallowCopy(JsonNode tree) {
        return tree instanceof ObjectNode object ? object().setAll(object) : object();
    }

    /** The string under a key, or null if there is none. */
    public static @Nullable String string(JsonNode tree, String key) {
        return tree.path(key).isString() ? tree.path(key).asString() : null;
    }

    /** The SHA-256 of the RFC 8785 form, which other tools can reproduce. */
    public static String canonicalHash(JsonNode tree) {
        try {
            // The library takes no bare string.
            byte[] form = tree.isContainer() ? new JsonCanonicalizer(bytes(tree)).getEncodedUTF8() : bytes(tree);
            return Hashing.sha256().hashBytes(form).toString();
        } catch (IOException e) {
            throw RpcException.invalidParams("The JSON has no canonical form: " + e.getMessage());
        }
    }

    /** The same bytes whatever the order of keys. Unlike RFC 8785 it tells large integers apart, as approvals must. */
    public static byte[] sorted(JsonNode tree) {
        return MAPPER.writer().with(JsonNodeFeature.WRITE_PROPERTIES_SORTED).writeValueAsBytes(tree);
    }

    /** The SHA-256 of the {@link #sorted} form. */
    public static String exactHash(JsonNode tree) {
        Hasher hasher = Hashing.sha256().newHasher();
        MAPPER.writer().with(JsonNodeFeature.WRITE_PROPERTIES_SORTED).writeValue(Funnels.asOutputStream(hasher), tree);
        return hasher.hash().toString();
    }
}
