package dev.glovebox.tests.agents;

/** One answer of a scripted model. */
sealed interface Step {
    /** Calls the program's shell tool. */
    record Shell(String command) implements Step {}

    /** Calls the program's own tool for writing a file. The path is absolute. */
    record Write(String path, String content) implements Step {}

    /** Ends the model's turn. */
    record Say(String text) implements Step {}
}
