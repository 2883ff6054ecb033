# shellcheck shell=bash
# Builds deploy/Dockerfile without a registry, on base images made from Debian's packages and the JDK.

builder() {
  CONTAINERS_CONF=$WORK/containers.conf buildah --root "$WORK/buildah" --runroot /run/buildah \
    --storage-driver vfs "$1" --signature-policy "$WORK/policy.json" "${@:2}"
}

# build NAME DOCKERFILE CONTEXT [OPTION...]
build() {
  logged images builder build --isolation chroot --pull-never --tag "localhost/$1" --file "$2" "${@:4}" "$3"
}

export_image() {
  logged images builder push "localhost/$1" "docker-archive:$WORK/images/${1/:/-}.tar:localhost/$1"
}

# build_release NAME DOCKERFILE CONTEXT
build_release() {
  build "$@" --build-arg BASE_IMAGE=localhost/base:1 --build-arg JDK_IMAGE=localhost/jdk:1
  export_image "$1"
}

build_images() {
  local jdk
  mkdir "$WORK/images" "$WORK/bases"
  echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$WORK/policy.json"
  # Otherwise buildah leaves a lock file in /etc/cni.
  printf '[network]\nnetwork_config_dir = "/run/buildah-networks"\n' >"$WORK/containers.conf"

  cp -a "$TOOLS/base" "$WORK/bases/base"
  cp -a "$TOOLS/kcat" "$WORK/bases/kcat"
  rm -r "$WORK"/bases/{base,kcat}/usr/share
  install -d -m 1777 "$WORK/bases/base/tmp"
  # Debian's JDK links to files in /etc, and to sources that may not be installed.
  jdk=$(dirname -- "$(dirname -- "$(realpath "$(command -v java)")")")
  mkdir "$WORK/bases/jdk"
  tar -C "$jdk" --dereference --exclude src.zip -c bin conf jmods lib release | tar -C "$WORK/bases/jdk" -x

  build base:1 "$1/test/bases.Dockerfile" "$WORK/bases" --target base
  build jdk:1 "$1/test/bases.Dockerfile" "$WORK/bases" --target jdk
  build pause:1 "$1/test/bases.Dockerfile" "$WORK/bases" --target pause
  build kcat:1 "$1/test/bases.Dockerfile" "$WORK/bases" --target kcat
  build_release lockstep:1 "$1/Dockerfile" "$WORK/context"
  if [[ -d $WORK/previous ]]; then
    build_release lockstep:previous "$WORK/previous/deploy/Dockerfile" "$WORK/previous-context"
  fi
  export_image pause:1
  export_image kcat:1
  say "The image is $(du -m "$WORK/images/lockstep-1.tar" | cut -f 1) MiB, unpacked"
}
