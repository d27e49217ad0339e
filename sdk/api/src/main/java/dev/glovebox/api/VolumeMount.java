package dev.glovebox.api;

/** A volume, and the absolute guest path at which a sandbox sees it. */
public record VolumeMount(String name, String path, boolean readOnly) {}
