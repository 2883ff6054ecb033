package dev.lockstep.client.admin;

import java.time.Instant;
import java.util.List;

/**
 * Manages access rules (ACLs) and tokens. A caller, like a principal in Kafka, is a name: the
 * common name of a client certificate, or the one for which a token was created. Every call here
 * needs {@code ADMIN} on the cluster.
 *
 * <p>A change returns once the nodes enforce it, also on streams that are open. A grant waits 2 s
 * for a node that is slow. A revocation waits for every node that is up, and fails if the timeout
 * passes first. It fails with {@code UNKNOWN_CALLER} if there was nothing to revoke.
 */
public interface AccessAdmin {
  /** Creates the caller if it is new, and returns it as it now is. */
  Caller grant(String caller, AccessRule rule);

  /** Revokes exactly this rule. Another may still allow the same. */
  Caller revoke(String caller, AccessRule rule);

  /** Creates the caller if it is new. The secret cannot be retrieved again. */
  NewToken createToken(String caller);

  /** Returns the caller whose token it was. */
  Caller revokeToken(String id);

  /** Deletes the caller's rules and tokens. */
  void remove(String caller);

  /** Ordered by name. */
  List<Caller> list();

  record Caller(String name, List<AccessRule> rules, List<Token> tokens) {}

  record Token(String id, Instant created) {}

  /** Its {@code toString} leaves the secret out. */
  record NewToken(String id, String secret) {
    @Override
    public String toString() {
      return "NewToken[id=" + id + "]";
    }
  }
}
