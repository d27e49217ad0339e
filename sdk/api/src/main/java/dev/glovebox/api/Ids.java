package dev.glovebox.api;

import java.security.SecureRandom;

/** Makes ids. They hold lower-case letters and digits only, so they fit in host names, paths and URLs. */
public final class Ids {
    private static final String ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789";
    private static final SecureRandom RANDOM = new SecureRandom();

    private Ids() {}

    /** A new id of 16 characters, the first a letter: 82 random bits. */
    public static String next() {
        StringBuilder id = new StringBuilder().append(ALPHABET.charAt(RANDOM.nextInt(26)));
        RANDOM.ints(15, 0, ALPHABET.length()).forEach(i -> id.append(ALPHABET.charAt(i)));
        return id.toString();
    }
}
