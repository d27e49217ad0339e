package dev.glovebox.server.e2b.proxy;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Principal;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpField;

/**
 * Tells Glovebox's credentials from those of the program on a guest's port, which may use the same headers.
 *
 * @param keys finds who holds a key, or throws
 * @param tokens those of the sandbox that the request is for
 */
public record OwnCredentials(Function<String, Principal> keys, List<String> tokens) {
    private static final Pattern ANY_SANDBOXS_TOKEN = Pattern.compile("[0-9a-f]{64}");
    private static final Pattern BEARER = Pattern.compile("(?i)^Bearer ");

    boolean areIn(HttpField header) {
        String value = header.getValue();
        return tokens.stream().anyMatch(value::contains)
                || switch (header.getLowerCaseName()) {
                    case "x-access-token" -> ANY_SANDBOXS_TOKEN.matcher(value).matches() || isKey(value);
                    case "x-api-key", "authorization" ->
                        isKey(BEARER.matcher(value).replaceFirst("").strip());
                    default -> false;
                };
    }

    private boolean isKey(String text) {
        try {
            var _ = keys.apply(text);
            return true;
        } catch (GloveboxException e) {
            return e.code().httpStatus() != 401;
        }
    }
}
