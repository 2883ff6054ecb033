package org.apache.ratis.server.storage;

import java.io.File;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.RaftConfiguration;
import org.apache.ratis.util.SizeInBytes;
import org.jspecify.annotations.NullMarked;
import org.jspecify.annotations.Nullable;

/**
 * Stands in for the directory that Ratis keeps for each group. The journal has the term and vote,
 * and the state has the configuration, so this stores nothing. It is in Ratis's package only
 * because the constructor that it needs is not public.
 */
@NullMarked
public final class LockstepStorage extends RaftStorageImpl {
  public LockstepStorage() {
    super(new File("unused"), SizeInBytes.ZERO, StartupOption.RECOVER, null);
  }

  @Override
  public void writeRaftConfiguration(LogEntryProto configuration) {}

  @Override
  public @Nullable RaftConfiguration readRaftConfiguration() {
    return null;
  }

  @Override
  public void close() {}
}
