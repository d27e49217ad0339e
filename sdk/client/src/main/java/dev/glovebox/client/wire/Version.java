package dev.glovebox.client.wire;

import java.util.Objects;

/** The release that this code belongs to. */
public final class Version {
    private Version() {}

    public static String current() {
        return Objects.requireNonNullElse(Version.class.getPackage().getImplementationVersion(), "unreleased");
    }
}
