package dev.glovebox.isolation.assets;

import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** An image that Glovebox builds itself, and the defaults that it sets for commands. */
public enum BuiltInImage {
    BASE,
    INTERPRETER;

    public static Optional<BuiltInImage> named(String name) {
        return Arrays.stream(values())
                .filter(image -> image.toString().equals(name))
                .findFirst();
    }

    public String user() {
        return "user";
    }

    public String workdir() {
        return "/home/user";
    }

    public Map<String, String> env() {
        return Map.of(
                "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/home/user/.local/bin",
                "LANG", "C.UTF-8");
    }

    Recipe recipe() {
        return this == BASE ? Recipe.BASE : Recipe.INTERPRETER;
    }

    /** The name that users know it by. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
