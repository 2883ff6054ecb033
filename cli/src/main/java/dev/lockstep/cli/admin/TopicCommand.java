package dev.lockstep.cli.admin;

import dev.lockstep.cli.admin.AdminCommand.Report;
import dev.lockstep.cli.options.CommandGroup;
import dev.lockstep.cli.options.UsageException;
import dev.lockstep.cli.terminal.JsonObject;
import dev.lockstep.client.admin.Admin;
import dev.lockstep.client.admin.NewTopic;
import dev.lockstep.client.admin.Topic;
import dev.lockstep.wire.UserText;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The subcommands of {@code lockstep topic}. */
@Command(
    name = "topic",
    description = "Create, inspect, change and delete topics.",
    subcommands = {
      TopicCommand.Create.class,
      TopicCommand.ListAll.class,
      TopicCommand.Describe.class,
      TopicCommand.Alter.class,
      TopicCommand.AddPartitions.class,
      TopicCommand.Delete.class
    },
    footer = {"  lockstep topic create orders --partitions 6", "  lockstep topic describe orders"})
public final class TopicCommand extends CommandGroup {

  /** A subcommand about one topic. */
  abstract static class OneTopic extends AdminCommand {
    @Parameters(paramLabel = "NAME", description = "The topic's name.")
    String name = "";
  }

  @Command(
      name = "create",
      description = "Create a topic.",
      footer = {
        "  lockstep topic create orders --partitions 6 --replicas 3",
        "  lockstep topic create prices --set cleanup.policy=compact",
        "  lockstep topic create images --set max.message.bytes=3MiB"
      })
  static final class Create extends OneTopic {
    @Option(names = "--partitions", paramLabel = "N", description = "Default: 1.")
    private @Nullable Integer partitions;

    @Option(
        names = "--replicas",
        paramLabel = "N",
        description = "The replication factor. Default: 3, or every node if there are fewer.")
    private @Nullable Integer replicas;

    @Option(names = "--set", paramLabel = "KEY=VALUE", description = "A topic setting.")
    private List<String> settings = new ArrayList<>();

    @Override
    Report execute(Admin admin) {
      checkPositive("--partitions", partitions);
      checkPositive("--replicas", replicas);
      Map<String, String> given = TopicSettings.parse(settings);
      Topic topic =
          admin.createTopic(new NewTopic(name, optional(partitions), optional(replicas), given));
      TopicSettings.notesOn(topic.settings()).forEach(terminal()::note);
      return TopicReports.created(topic);
    }

    private static OptionalInt optional(@Nullable Integer value) {
      return value == null ? OptionalInt.empty() : OptionalInt.of(value);
    }
  }

  @Command(
      name = "list",
      description = {
        "List the topics.",
        "SIZE is that of one replica of each partition, as stored."
      },
      footer = {"  lockstep topic list --json | jq -r '.topics[].name'"})
  static final class ListAll extends AdminCommand {
    @Override
    Report execute(Admin admin) {
      return TopicReports.list(admin.listTopicSizes());
    }
  }

  @Command(
      name = "describe",
      description = {
        "Show a topic's settings, leaders, replicas and compaction.",
        "CAN-LOSE is how many more replicas can fail before writes stop. Lag is in records."
      },
      footer = {"  lockstep topic describe orders"})
  static final class Describe extends OneTopic {
    @Override
    Report execute(Admin admin) {
      return TopicReports.describe(admin.describeTopic(name));
    }
  }

  @Command(
      name = "alter",
      description = "Change a topic's settings or replication factor, all or none.",
      footer = {
        "  lockstep topic alter images --set max.message.bytes=2MiB",
        "  lockstep topic alter images --reset max.message.bytes",
        "  lockstep topic alter orders --replicas 3"
      })
  static final class Alter extends OneTopic {
    @Option(names = "--set", paramLabel = "KEY=VALUE", description = "Give a setting a value.")
    private List<String> set = new ArrayList<>();

    @Option(names = "--reset", paramLabel = "KEY", description = "Return a setting to its default.")
    private List<String> reset = new ArrayList<>();

    @Option(
        names = "--replicas",
        paramLabel = "N",
        description = "The replication factor. Replicas are added or removed in the background.")
    private @Nullable Integer replicas;

    @Override
    Report execute(Admin admin) {
      boolean settings = !set.isEmpty() || !reset.isEmpty();
      UsageException.check(
          settings || replicas != null, "Give --set KEY=VALUE, --reset KEY or --replicas N.");
      checkPositive("--replicas", replicas);
      Map<String, String> given = TopicSettings.parse(set);
      Topic topic =
          replicas == null
              ? admin.alterTopic(name, given, Set.copyOf(reset))
              : admin.alterTopic(name, given, Set.copyOf(reset), replicas);
      if (replicas != null) {
        terminal()
            .note(
                "Replicas are added or removed in the background. Follow them with: lockstep topic describe "
                    + name);
      }
      TopicSettings.notesOn(topic.settings()).forEach(terminal()::note);
      return TopicReports.altered(topic, settings, replicas != null);
    }
  }

  @Command(
      name = "add-partitions",
      description = {
        "Raise a topic's number of partitions.",
        "Records stay where they are, so a key's new records may go to another partition.",
        "A compacted topic that has held records is therefore refused."
      },
      footer = {"  lockstep topic add-partitions orders --total 12"})
  static final class AddPartitions extends OneTopic {
    @Option(
        names = {"--total", "--partitions"},
        required = true,
        paramLabel = "N",
        description = "How many partitions the topic should have in all.")
    private int total;

    @Override
    Report execute(Admin admin) {
      checkPositive("--total", total);
      return TopicReports.resized(admin.addPartitions(name, total));
    }
  }

  @Command(
      name = "delete",
      description = "Delete a topic with all its records.",
      footer = {"  lockstep topic delete orders --yes"})
  static final class Delete extends OneTopic {
    @Mixin private Confirmation confirmation = new Confirmation();

    @Override
    Report execute(Admin admin) {
      // Looked up first, so that nobody is asked about a misspelt name.
      String topic = UserText.quote(admin.describeTopic(name).topic().name());
      confirmation.require(topic + " and all its records");
      admin.deleteTopic(name);
      return new Report(
          new JsonObject().with("name", name).with("deleted", true), "Deleted topic " + name + ".");
    }
  }

  private static void checkPositive(String option, @Nullable Integer value) {
    UsageException.check(
        value == null || value > 0, option + " is " + value + ", but must be at least 1.");
  }
}
