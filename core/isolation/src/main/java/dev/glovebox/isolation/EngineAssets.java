package dev.glovebox.isolation;

import org.jspecify.annotations.Nullable;

/**
 * The programs that a machine runs on.
 *
 * @param engine a root file system with the engines, their libraries and the jail's tools
 * @param kernel a folder with a virtual machine's kernel and modules; gVisor brings its own
 * @param agent the guest agent
 */
public record EngineAssets(Asset engine, @Nullable Asset kernel, Asset agent) {}
