package dev.glovebox.policy.error;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;

/** The errors for text that cannot be read, and the way in which a message quotes untrusted text. */
public final class InputErrors {
    private InputErrors() {}

    /** An error that quotes the text, and goes on with a problem such as "is not a URL." */
    public static GloveboxException invalid(String text, String problem) {
        return Errors.invalid("'" + shown(text) + "' " + problem);
    }

    /** Untrusted text, cut short and escaped for a message. */
    public static String shown(String text) {
        return SafeText.line(text.length() > 200 ? text.substring(0, 200) + "..." : text);
    }
}
