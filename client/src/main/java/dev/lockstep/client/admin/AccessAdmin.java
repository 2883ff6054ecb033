package dev.lockstep.client.admin;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Manages access rules (ACLs), tokens and quotas. A caller, like a principal in Kafka, is a name:
 * the common name of a client certificate, the one for which a token was created, or {@code oidc:}
 * and the one in a JWT. Every call here needs {@code ADMIN} on the cluster.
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

  /** The same, for a token that expires. Its lifetime is from a second to ten years. */
  NewToken createToken(String caller, Duration lifetime);

  /**
   * Creates another token for this one's caller, with the lifetime that this one was given. This
   * one works until the grace period ends, unless it expires sooner.
   */
  Rotation rotateToken(String id, Duration grace);

  /** The same, with another lifetime for the new token. */
  Rotation rotateToken(String id, Duration grace, Duration lifetime);

  /** Returns the caller whose token it was. */
  Caller revokeToken(String id);

  /**
   * Has each node slow the caller to this rate, and creates the caller if it is new.
   *
   * @param bytesPerSecond 0 for no limit, whatever the nodes' default
   */
  Caller setQuota(String caller, Traffic traffic, long bytesPerSecond);

  /** Lets each node's default apply to the caller again. */
  Caller removeQuota(String caller, Traffic traffic);

  /** Deletes the caller's rules, tokens and quotas. */
  void remove(String caller);

  /** Ordered by name. */
  List<Caller> list();

  /** What a quota limits. */
  enum Traffic {
    PRODUCE,
    FETCH
  }

  /**
   * A caller, and all that is stored for it.
   *
   * @param quotas in bytes a second, or 0 for no limit. Other traffic has the nodes' default.
   */
  record Caller(
      String name, List<AccessRule> rules, List<Token> tokens, Map<Traffic, Long> quotas) {
    public Caller(String name, List<AccessRule> rules, List<Token> tokens) {
      this(name, rules, tokens, Map.of());
    }
  }

  /** One that has expired is listed for a while longer. */
  record Token(String id, Instant created, Optional<Instant> expires) {
    public Token(String id, Instant created) {
      this(id, created, Optional.empty());
    }
  }

  /** The new token, and when the old one stops working. */
  record Rotation(String caller, NewToken token, Instant graceEnds) {}

  /** Its {@code toString} leaves the secret out. */
  record NewToken(String id, String secret, Optional<Instant> expires) {
    public NewToken(String id, String secret) {
      this(id, secret, Optional.empty());
    }

    @Override
    public String toString() {
      return "NewToken[id=" + id + "]";
    }
  }
}
