package dev.glovebox.policy;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The name of an image in a registry, as Docker reads it: {@code [HOST[:PORT]/]PATH[:TAG][@DIGEST]}.
 *
 * @param registry in lower case, or null for a short name
 */
public record ImageReference(
        @Nullable String registry,
        String repository,
        @Nullable String tag,
        @Nullable String digest) {
    private static final int LONGEST = 512;
    private static final String LABEL = "[a-z0-9]++(?:-++[a-z0-9]++)*+";
    private static final String NAME = "[a-z0-9]++(?:(?:\\.|__?|-++)[a-z0-9]++)*+";
    private static final Pattern REGISTRY =
            Pattern.compile("(?i)(?:%1$s(?:\\.%1$s)*+|\\[[0-9a-f:]++])(?::(\\d{1,5}))?".formatted(LABEL));
    private static final Pattern REST =
            Pattern.compile("(%1$s(?:/%1$s)*+)(?::(\\w[\\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}))?"
                    .formatted(NAME));

    public static ImageReference parse(String text) {
        if (text.length() > LONGEST) {
            throw invalid(text.substring(0, 40) + "...", "it is longer than %d characters".formatted(LONGEST));
        } else if (text.contains("://")) {
            throw invalid(text, "it takes no scheme");
        }
        String first = text.substring(0, Math.max(0, text.indexOf('/')));
        boolean full = first.contains(".") || first.contains(":") || first.equalsIgnoreCase("localhost");
        Matcher registry = REGISTRY.matcher(first);
        if (full
                && (!registry.matches()
                        || (registry.group(1) != null && Integer.parseInt(registry.group(1)) > 65_535))) {
            throw invalid(text, "what stands before the first '/' is not a host and port");
        }
        Matcher rest = REST.matcher(full ? text.substring(first.length() + 1) : text);
        if (!rest.matches()) {
            throw invalid(text, "a path has only lower-case letters, digits and separators, and a digest is whole");
        }
        return new ImageReference(
                full ? first.toLowerCase(Locale.ROOT) : null, rest.group(1), rest.group(2), rest.group(3));
    }

    private static GloveboxException invalid(String text, String cause) {
        return Errors.invalid(
                "'%s' is not the reference of an image: %s. Write it like registry.example.com/team/app:1.2.",
                SafeText.line(text), cause);
    }

    /** What to ask the registry for: the digest, else the tag, else {@code latest}. */
    public String version() {
        return digest != null ? digest : tag != null ? tag : "latest";
    }

    /** As under Docker, an image's name with the tag {@code latest} is the same as that name alone. */
    public static String withoutLatest(String name) {
        return name.replaceFirst(":latest$", "");
    }

    @Override
    public String toString() {
        return (registry == null ? "" : registry + "/")
                + repository
                + (tag == null ? "" : ":" + tag)
                + (digest == null ? "" : "@" + digest);
    }
}
