package dev.glovebox.egress.registry;

import dev.glovebox.egress.HostConfig;
import java.io.IOException;
import java.util.List;

/** Reads a package tool's settings on the host, and writes the matching ones for a guest. */
interface PackageTool {
    /** Where the tool downloads from. Empty if neither its settings nor its own files name an address. */
    List<PackageSource> sources(HostConfig host) throws IOException;

    /** How to give the tool an address, in words that complete "To give it one, ...". */
    String advice();

    /** Points the guest's copy of the tool at the same sources. */
    void configure(List<Mirror> mirrors, GuestSettings guest);
}
