# shellcheck shell=bash
# Functions that fetch Debian's packages with an apt state of their own, so that nothing is installed and root is not needed.

keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# open_archive ARCHITECTURE 'URL SUITE'... reads the archives' signed indexes. The state is removed when the script ends.
open_archive() {
	local architecture=$1 source
	shift
	state=$(mktemp -d)
	trap 'rm -rf "$state"' EXIT
	mkdir -p "$state"/{lists/partial,cache/archives/partial,none}
	touch "$state/status"
	for source; do
		echo "deb [signed-by=$keyring] $source main"
	done >"$state/sources.list"
	private=(
		-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/none"
		-o Dir::State::Lists="$state/lists" -o Dir::State::Status="$state/status" -o Dir::Cache="$state/cache"
		-o Dir::Cache::pkgcache=pkgcache.bin -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none
		-o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
	)
	apt-get "${private[@]}" update -qq --error-on=any
}

# with_libraries PACKAGE... lists the packages, the libraries that they need, and theirs.
with_libraries() {
	local packages before=''
	packages=$(printf '%s\n' "$@" | sort -u)
	while [[ $packages != "$before" ]]; do
		before=$packages
		# shellcheck disable=SC2086 # One word for each package.
		packages=$({
			echo "$before"
			apt-cache "${private[@]}" depends --important $before | awk '$1 ~ /Depends:$/ && $2 ~ /^z?lib/ { print $2 }'
		} | sort -u)
	done
	echo "$packages"
}

# download DIRECTORY PACKAGE...
download() {
	mkdir -p "$1"
	(cd "$1" && apt-get "${private[@]}" download -qq "${@:2}")
}
