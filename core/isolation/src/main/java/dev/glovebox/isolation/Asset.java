package dev.glovebox.isolation;

import java.nio.file.Path;

/** An immutable file or folder in a home's store, named by the SHA-256 of its content. */
public record Asset(String hash, Path path) {}
