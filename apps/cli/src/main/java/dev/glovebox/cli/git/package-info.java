/**
 * Takes a repository into a sandbox, and brings its work home as a branch. The guest's half is {@code repository.sh}.
 *
 * <p>It starts no program but git, through {@code archive}. All that it writes to the user's repository is checked
 * objects and the branches below {@code glovebox/}. What the guest says is hostile, and decides only what is offered.
 */
package dev.glovebox.cli.git;
