# shellcheck shell=bash disable=SC2154 source-path=SCRIPTDIR
# Made from: gvisor.sh engine.sh
. "$recipes/engine.sh"

step 'Fetching gVisor and the jail'
engine_root runsc
keep_files /usr/bin/runsc
