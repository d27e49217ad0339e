package dev.glovebox.policy.request;

import com.google.common.base.Ascii;
import com.google.common.net.InetAddresses;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.policy.error.InputErrors;
import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Pattern;

/** A DNS name in canonical form: lower-case ASCII labels, no trailing dot, and nothing that could be an address. */
public record HostName(String value) {
    private static final Pattern LABEL = Pattern.compile("[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?");

    /** Resolvers read a name that ends in a number as an IPv4 address. */
    private static final Pattern NUMBER = Pattern.compile("\\d+|0x[0-9a-f]*");

    public HostName {
        if (!isValid(value)) {
            throw invalid(value);
        }
    }

    /** Reads a name in any letter case, with or without a trailing dot. */
    public static HostName parse(String text) {
        return tryParse(text).orElseThrow(() -> invalid(text));
    }

    public static Optional<HostName> tryParse(String text) {
        String name = Ascii.toLowerCase(text.endsWith(".") ? text.substring(0, text.length() - 1) : text);
        return isValid(name) ? Optional.of(new HostName(name)) : Optional.empty();
    }

    private static boolean isValid(String name) {
        if (name.length() > 253) {
            return false;
        }
        String[] labels = name.split("\\.", -1);
        return Arrays.stream(labels).allMatch(LABEL.asMatchPredicate())
                && !NUMBER.matcher(labels[labels.length - 1]).matches();
    }

    private static GloveboxException invalid(String text) {
        String advice;
        if (text.chars().anyMatch(c -> c > '~')) {
            advice = "Write it in ASCII, and an international name in its xn-- form.";
        } else if (InetAddresses.isInetAddress(text) || text.startsWith("[")) {
            advice = "An address is reached through a name, whose rule has it as 'upstream'.";
        } else {
            advice = "Write one such as api.example.com, with no scheme, port or path.";
        }
        return InputErrors.invalid(text, "is not a host name. " + advice);
    }

    @Override
    public String toString() {
        return value;
    }
}
