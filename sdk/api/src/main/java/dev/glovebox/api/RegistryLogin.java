package dev.glovebox.api;

/**
 * A login for a registry of images.
 *
 * @param username or {@link #IDENTITY_TOKEN}, if the password is a token that the registry exchanges for access
 */
public record RegistryLogin(String username, String password) {
    /** What Docker's credential helpers give as the user of an identity token. */
    public static final String IDENTITY_TOKEN = "<token>";

    @Override
    public String toString() {
        return "RegistryLogin[hidden]";
    }
}
