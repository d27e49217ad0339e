package dev.glovebox.api;

import java.time.Instant;

/** A secret, without its value. */
public record SecretInfo(String name, Instant updatedAt) {}
