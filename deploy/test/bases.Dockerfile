# The images that would otherwise be pulled. images.sh makes the context.

FROM scratch AS base
COPY base/ /
ENV PATH=/usr/local/bin:/usr/bin:/bin

FROM base AS jdk
COPY jdk/ /opt/jdk/
ENV PATH=/opt/jdk/bin:$PATH

# Holds a pod's namespaces.
FROM base AS pause
ENTRYPOINT ["sleep", "infinity"]

FROM scratch AS kcat
COPY kcat/ /
ENV PATH=/usr/bin:/bin
