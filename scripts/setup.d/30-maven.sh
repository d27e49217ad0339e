# shellcheck shell=bash
# Fetches the Java libraries before several builds want them at once, and lists them for scripts/lint-java.
# Maven finds one module for another only after the phase that compiles it, so that phase runs with nothing to do.
list=(mvn --batch-mode --quiet -DexcludeGroupIds=dev.glovebox)
"${list[@]}" -Dmaven.{main,test,resources}.skip -Dguest.skip test-compile \
    dependency:build-classpath -Dmdep.outputFile=target/libraries
"${list[@]}" --non-recursive -Plinters dependency:build-classpath -Dmdep.outputFile=target/linters
