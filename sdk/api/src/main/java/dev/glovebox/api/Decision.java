package dev.glovebox.api;

import java.util.Locale;

/** What a policy says about a request, from the loosest to the strictest. */
public enum Decision {
    ALLOW,
    /** A person must approve it. */
    ASK,
    DENY;

    public Decision stricter(Decision other) {
        return compareTo(other) >= 0 ? this : other;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
