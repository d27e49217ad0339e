package dev.glovebox.api;

/** A language of the {@link Interpreter}. Its name in lower case is the id of its default context. */
public enum Language {
    PYTHON,
    JAVASCRIPT,
    BASH
}
