package dev.glovebox.client.wire;

import dev.glovebox.api.Role;

/** The bodies of the routes that sign a browser in to the console. */
public final class ConsoleWire {
    /** Where the daemon serves the console. */
    public static final String PATH = "/console";

    private ConsoleWire() {}

    /** What a one-time link carries. */
    public record Link(String code) {}

    /** A browser's key, and the name and role of the key that it stands for. */
    public record Session(String key, String name, Role role) {}
}
