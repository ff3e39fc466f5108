name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

env:
  VERSION: ${{ github.ref_name }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - uses: mamba-org/setup-micromamba@v2
      - name: Install what the images and their checks need
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends debian-archive-keyring mmdebstrap qemu-user-static skopeo systemd-container umoci
          command -v runc || sudo apt-get install --yes runc
      - run: .ci/run
      - run: make vuln
      - run: make dist image
      - run: make check-images check-packages
      # Debian's mirrors drop a package once it is replaced, and the images cannot be built again without it.
      - run: tar --create --file "dist/pacer_${VERSION}_debian_packages.tar" --directory bin/debian amd64 arm64
      - run: sha256sum pacer_*_debian_packages.tar >> SHA256SUMS
        working-directory: dist
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist
          if-no-files-found: error

  # A job of its own, so that no test runs with the right to publish.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache: false
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Push the images
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          make --no-print-directory image-push REGISTRY="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" > dist/IMAGES
      - name: Create the release
        run: |
          kind=()
          [[ $VERSION != *-* ]] || kind=(--prerelease)
          gh release create "$VERSION" --verify-tag "${kind[@]}" --notes "CHANGELOG.md has the upgrade steps, and IMAGES the images' digests." \
            dist/pacer_* dist/pacer-*.tgz dist/SHA256SUMS dist/IMAGES
