# The build context is a directory that holds one release archive:
#
#   docker build -f deploy/Dockerfile -t lockstep:0.2.0 cli/target

# Any JDK from 17 on whose programs also run on the base image.
ARG JDK_IMAGE=eclipse-temurin:17-jdk
# It needs glibc, libstdc++, zlib, a shell, coreutils, grep and sed.
ARG BASE_IMAGE=debian:12-slim

FROM ${JDK_IMAGE} AS parts
ADD lockstep-*.tar.gz /release/
RUN sh /release/lockstep-*/deploy/image/assemble.sh /parts

FROM ${BASE_IMAGE}
COPY --from=parts /parts/ /
# glibc would keep up to eight arenas for each of the host's cores, all outside the JVM's limits.
ENV JAVA_HOME=/opt/java MALLOC_ARENA_MAX=4
RUN sh /opt/lockstep/train.sh \
 && echo 'lockstep:x:10001:10001::/var/lib/lockstep:/bin/false' >>/etc/passwd \
 && echo 'lockstep:x:10001:' >>/etc/group \
 && install -d -o 10001 -g 10001 /var/lib/lockstep

# A number, because Kubernetes cannot tell from a name that the user is not root.
USER 10001:10001
ENV LOCKSTEP_DATA=/var/lib/lockstep/data
EXPOSE 9092 9401 9411 9421
ENTRYPOINT ["lockstep"]
CMD ["server"]
