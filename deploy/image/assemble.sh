#!/bin/sh
# Lays out, under the given directory, what the image takes from the JDK and from this release.
set -eu

parts=$1
release=$(cd "$(dirname -- "$0")/../.." && pwd)
home=$parts/opt/lockstep

mkdir -p "$home"
cp -R "$release/bin" "$release/lib" "$release/LICENSE" "$release/deploy/image/train.sh" "$home"
install -D -m 755 "$release/deploy/image/lockstep.sh" "$parts/usr/local/bin/lockstep"

# Most of RocksDB's jar is for other platforms. Ours goes where the JVM looks for libraries, which
# also saves unpacking it at every start.
case $(uname -m) in
  x86_64) native=librocksdbjni-linux64.so ;;
  *) native=librocksdbjni-linux-$(uname -m).so ;;
esac
rocksdb=$(echo "$home"/lib/rocksdbjni*.jar)
cd "$(mktemp -d)"
jar --extract --file "$rocksdb"
install -D -m 644 "$native" "$parts/usr/java/packages/lib/$native"
rm librocksdbjni* "$rocksdb"
jar --create --file "$rocksdb" .

# A class-data archive records its jars' times, and image formats round fractions of a second.
touch -t 202001010000 "$home"/lib/*.jar

# jcmd and the flight recorder are for looking into a running node.
jlink --output "$parts/opt/java" --no-header-files --no-man-pages --compress 2 --add-modules \
  java.logging,java.naming,java.net.http,java.sql,java.xml,jdk.crypto.ec,jdk.httpserver,jdk.jcmd,jdk.jfr,jdk.management,jdk.net,jdk.unsupported
