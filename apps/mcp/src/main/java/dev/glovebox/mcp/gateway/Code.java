package dev.glovebox.mcp.gateway;

import java.util.List;
import java.util.Map;

/**
 * A server's installed code.
 *
 * @param launch for people: the package with its exact version, or the local file with its folder's hash
 * @param image the name of the image that holds it
 * @param hash of that image
 * @param argv what starts it, before the manifest's own arguments
 * @param env what its runtime needs to find it
 */
record Code(String launch, String image, String hash, List<String> argv, Map<String, String> env) {}
