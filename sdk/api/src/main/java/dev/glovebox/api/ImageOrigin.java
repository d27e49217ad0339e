package dev.glovebox.api;

/**
 * Where an image is fetched from.
 *
 * @param server the host, and perhaps the port, that answers the registry's API
 * @param version a digest, or else a tag
 * @param loginServer the name under which {@code docker login} keeps this registry's login
 */
public record ImageOrigin(String server, String repository, String version, String loginServer) {
    @Override
    public String toString() {
        return server + "/" + repository + (version.contains(":") ? "@" : ":") + version;
    }
}
