/**
 * Shares one terminal between a guest's full-screen program and Glovebox: which of the program's output passes, whose
 * each key is, the notice of an approval, and the page that decides it. It does no input or output, and is told the
 * time.
 *
 * <p>{@code SharedScreen}'s lock guards all of it.
 */
package dev.glovebox.cli.screen;
