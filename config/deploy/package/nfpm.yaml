# hack/package.sh gathers these files in one folder, and runs nfpm there.
name: pacer
arch: ${ARCHITECTURE}
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
section: net
priority: optional
maintainer: The pacer maintainers
homepage: https://github.com/pacer-lb/pacer
description: |-
  Keeps F5 BIG-IP and HAProxy in step with Marathon
  Labels on an app become virtual servers and pools, and members follow the app's tasks.
suggests: [haproxy]
contents:
  - {src: pacer, dst: /usr/bin/pacer, file_info: {mode: 0755}}
  - {src: pacer, dst: /usr/bin/kubectl-pacer, type: symlink}
  - {src: pacer, dst: /usr/bin/kubectl_complete-pacer, type: symlink}
  - {src: pacer.service, dst: /usr/lib/systemd/system/pacer.service, file_info: {mode: 0644}}
  - {src: CHANGELOG.md, dst: /usr/share/doc/pacer/CHANGELOG.md, file_info: {mode: 0644}}
  - {dst: /etc/pacer, type: dir, file_info: {mode: 0755}}
  - {src: pacer.yaml, dst: /etc/pacer/pacer.yaml, type: config|noreplace, file_info: {mode: 0640, group: pacer}}
  # /var/lib/pacer is not listed, so that no removal takes it along.
scripts:
  preinstall: preinstall.sh
  postinstall: postinstall.sh
  preremove: preremove.sh
  postremove: postremove.sh
overrides:
  deb:
    depends: [ca-certificates]
  rpm:
    depends: [ca-certificates, /usr/sbin/useradd]
deb:
  predepends: [passwd]
rpm:
  # The default is the name of the host that builds.
  buildhost: localhost
