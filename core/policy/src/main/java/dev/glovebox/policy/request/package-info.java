/**
 * The facts of a guest's HTTP request: its host, its normalised path, and the git refs or GraphQL operations in its
 * body. All input here is hostile. It knows nothing of rules, and uses only {@code error}.
 */
package dev.glovebox.policy.request;
