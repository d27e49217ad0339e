package dev.glovebox.runtime.internal.image;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** The JSON documents of an image, and the errors for an image that is refused. */
final class Documents {
    /** The largest manifest that registries accept. */
    private static final int LARGEST = 4 << 20;

    private Documents() {}

    static byte[] bytes(InputStream source, String what) throws IOException {
        try (source) {
            byte[] bytes = source.readNBytes(LARGEST + 1);
            if (bytes.length > LARGEST) {
                throw tooLarge("%s is larger than %s".formatted(what, Sizes.format(LARGEST)));
            }
            return bytes;
        }
    }

    static JsonNode parse(byte[] bytes, String what) {
        try {
            return JsonMapper.shared().readTree(bytes);
        } catch (JacksonException e) {
            throw invalid(what + " is not JSON");
        }
    }

    static List<String> strings(JsonNode list) {
        return list.valueStream().map(item -> item.stringValue("")).toList();
    }

    static GloveboxException invalid(String cause) {
        return refusal(ErrorCode.INVALID_ARGUMENT, cause, "Make or fetch it again");
    }

    static GloveboxException tooLarge(String cause) {
        return refusal(ErrorCode.TOO_LARGE, cause, "Use a smaller image, and put bulk data in a volume");
    }

    static GloveboxException refusal(ErrorCode code, String cause, String nextStep) {
        return new GloveboxException(
                code,
                "The image is refused: %s. %s."
                        .formatted(SafeText.line(cause.substring(0, Math.min(cause.length(), 1000))), nextStep));
    }
}
