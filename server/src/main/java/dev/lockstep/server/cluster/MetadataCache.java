package dev.lockstep.server.cluster;

import static dev.lockstep.api.v1.Reason.REASON_NODE_UNAVAILABLE;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.ImmutableSortedMap;
import dev.lockstep.internal.state.Founding;
import dev.lockstep.internal.state.MoveSettings;
import dev.lockstep.server.consensus.GroupSpec;
import dev.lockstep.server.consensus.Replica;
import dev.lockstep.server.consensus.Replicas;
import dev.lockstep.server.runtime.concurrent.ChangeNotifier;
import dev.lockstep.server.runtime.concurrent.Futures;
import dev.lockstep.statemachine.access.AccessList;
import dev.lockstep.statemachine.metadata.ClusterMetadata;
import dev.lockstep.statemachine.metadata.GroupIds;
import dev.lockstep.statemachine.metadata.MemberIds;
import dev.lockstep.statemachine.metadata.MetadataState;
import dev.lockstep.wire.ApiException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** The metadata group, and this node's copy of what it holds. The copy may be behind. */
public final class MetadataCache implements RaftGroup {
  private static final Duration CATCH_UP_TIMEOUT = Duration.ofSeconds(3);

  private final Founding founding;
  private final Replicas replicas;
  private final LeaderClient leaderClient;
  private final ChangeNotifier changed = new ChangeNotifier();

  /** It names no topic, and so neither opens nor deletes a replica. */
  private final ClusterMetadata unknown =
      new ClusterMetadata(ImmutableSortedMap.of(), ImmutableSet.of(), ImmutableSortedMap.of(), 0);

  MetadataCache(Founding founding, Replicas replicas, Routing routing, LeaderClient leaderClient)
      throws IOException {
    this.founding = founding;
    this.replicas = replicas;
    this.leaderClient = leaderClient;
    replicas.whenOpened(
        replica -> {
          if (replica.group() == GroupIds.METADATA) {
            replica.changed().listen(changed::fire);
            changed.fire();
          }
        });
    boolean newcomer = founders().stream().noneMatch(routing::isSelf);
    replicas.open(
        new GroupSpec(
            id(),
            name(),
            this::members,
            newcomer,
            keyspace -> new MetadataState(keyspace, founding)));
  }

  @Override
  public long id() {
    return GroupIds.METADATA;
  }

  @Override
  public String name() {
    return "the cluster's metadata";
  }

  @Override
  public List<String> members() {
    return state()
        .<List<String>>map(own -> own.progress().getMembership().getVotersList())
        .filter(voters -> !voters.isEmpty())
        .orElseGet(this::founders);
  }

  private List<String> founders() {
    return founding.getMembersList().stream().map(MemberIds::of).toList();
  }

  /** Whether this node is new to the cluster, and has yet to fetch any metadata. */
  public boolean isAwaited() {
    return replicas.newcomers().containsKey(id());
  }

  public String clusterId() {
    return founding.getClusterId();
  }

  public ClusterMetadata current() {
    return state().map(MetadataState::current).orElse(unknown);
  }

  /** Empty while the copy is closed, which must not be taken for a cluster without callers. */
  public Optional<AccessList> access() {
    return state().map(MetadataState::access);
  }

  public MoveSettings moveSettings() {
    return state().map(MetadataState::moveSettings).orElse(MoveSettings.getDefaultInstance());
  }

  /** Whether the copy has seen this producer id issued. */
  public boolean knowsProducer(long id) {
    return id <= state().map(MetadataState::lastProducerId).orElse(0L);
  }

  /** Fires when the copy may have changed. */
  public ChangeNotifier changed() {
    return changed;
  }

  /** Completes once the copy holds everything that was committed before this call. */
  public CompletableFuture<Void> catchUp() {
    return leaderClient
        .readIndex(this)
        .thenCompose(this::awaitApplied)
        .thenAccept(
            applied -> {
              if (!applied) {
                throw new ApiException(
                    REASON_NODE_UNAVAILABLE, "This node is still catching up with the metadata.");
              }
            });
  }

  /** For reports, which must answer without a quorum too. */
  public CompletableFuture<ClusterMetadata> asCurrentAsPossible() {
    return catchUp().handle((caughtUp, failure) -> current());
  }

  /** Runs the look-up; if that fails, catches up and runs it again, to be sure of the refusal. */
  public <T> CompletableFuture<T> lookUp(Function<ClusterMetadata, T> lookUp) {
    return Futures.attempt(() -> CompletableFuture.completedFuture(lookUp.apply(current())))
        .exceptionallyCompose(miss -> catchUp().thenApply(caughtUp -> lookUp.apply(current())));
  }

  CompletableFuture<Boolean> awaitApplied(long index) {
    return changed.await(
        () -> replica().map(Replica::appliedIndex).orElse(0L) >= index, CATCH_UP_TIMEOUT);
  }

  private Optional<MetadataState> state() {
    return replica().map(own -> (MetadataState) own.state());
  }

  /** Empty while it is awaited, or too damaged to open. */
  private Optional<Replica> replica() {
    return replicas.get(id());
  }
}
