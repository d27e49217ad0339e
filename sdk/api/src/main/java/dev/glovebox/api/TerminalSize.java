package dev.glovebox.api;

/** A terminal's size, in characters. */
public record TerminalSize(int columns, int rows) {}
