package dev.lockstep.client.admin;

import java.util.Optional;

/**
 * One text that a node gives about its own process. Its form may change with any release.
 *
 * @param name such as {@code threads.txt}
 * @param problem why it is empty or cut short
 */
public record DiagnosticFile(String name, String text, Optional<String> problem) {}
