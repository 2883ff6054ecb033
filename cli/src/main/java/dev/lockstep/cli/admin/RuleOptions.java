package dev.lockstep.cli.admin;

import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.AccessRule;
import dev.lockstep.client.admin.AccessRule.Kind;
import dev.lockstep.wire.UserText;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A caller and a rule, as {@code grant} and {@code revoke} take them. */
final class RuleOptions {
  @Parameters(
      index = "0",
      paramLabel = "CALLER",
      description = "The name on its certificate or its token, or oidc: and the one in its JWT.")
  String caller = "";

  @Parameters(index = "1", paramLabel = "RIGHT", description = "read, write, create or admin.")
  private String right = "";

  @Option(names = "--topic", paramLabel = "NAME", description = "On this topic.")
  private @Nullable String topic;

  @Option(names = "--group", paramLabel = "NAME", description = "On this consumer group.")
  private @Nullable String group;

  @Option(
      names = "--transactional-id",
      paramLabel = "ID",
      description = "On this transactional id.")
  private @Nullable String transactionalId;

  @Option(names = "--cluster", description = "On the cluster. There, admin allows everything.")
  private boolean cluster;

  @Option(names = "--prefix", description = "On every name that begins so; with '', on all.")
  private boolean prefix;

  AccessRule toRule() {
    var named = new EnumMap<Kind, String>(Kind.class);
    Optional.ofNullable(topic).ifPresent(name -> named.put(Kind.TOPIC, name));
    Optional.ofNullable(group).ifPresent(name -> named.put(Kind.GROUP, name));
    Optional.ofNullable(transactionalId).ifPresent(name -> named.put(Kind.TRANSACTIONAL_ID, name));
    if (cluster) {
      named.put(Kind.CLUSTER, "");
    }
    UsageException.check(
        named.size() == 1, "Give one of --topic, --group, --transactional-id and --cluster.");
    Map.Entry<Kind, String> resource = named.entrySet().iterator().next();
    UsageException.check(!resource.getValue().endsWith("*"), "Leave out the *, and give --prefix.");
    return new AccessRule(parseRight(), resource.getKey(), resource.getValue(), prefix);
  }

  private AccessRule.Right parseRight() {
    return Arrays.stream(AccessRule.Right.values())
        .filter(known -> right.equals(JsonObject.plain(known)))
        .findFirst()
        .orElseThrow(
            () ->
                new UsageException(
                    UserText.quote(right) + " is not a right. Use read, write, create or admin."));
  }
}
